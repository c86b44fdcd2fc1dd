"""What both stores promise, and the files of every released format, which must stay readable."""

import base64
import hashlib
import json
import sqlite3
import uuid
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from transports import Rest

from lookalike.service.prompt_sets.store import records, redis, rules, sqlite, sqlite_formats
from lookalike.service.prompt_sets.store.records import Change
from lookalike.service.schema import set_file
from lookalike.service.schema.errors import (
    AlreadyExists,
    InvalidRequest,
    NotFound,
    Overloaded,
    StoreFull,
    StoreUnavailable,
    VersionMismatch,
)
from lookalike.service.schema.messages import CompleteImage, StoredExample, StoredInteraction

FORMATS = Path(__file__).parents[2] / "data" / "formats"
"""One set, "fixture", under a model that no longer exists. A new format adds a file; none is ever changed."""
ASKED = {"person_boxes": [[0, 0, 30, 64]], "object_boxes": [[11, 12, 59, 58]]}


@pytest.fixture
def spare_redis(redis_server):
    """The URL and a client of an empty database that no server uses."""
    url = redis_server.url.removesuffix("0") + "1"
    client = type(redis_server.client).from_url(url)
    client.flushdb()
    return url, client


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return sqlite.SqliteStore(tmp_path / "store")
    return redis.RedisStore(request.getfixturevalue("spare_redis")[0])


def image(data, *ids, verbs=(), complete=None, model="old"):
    sha256 = hashlib.sha256(data).hexdigest()
    examples = [StoredExample(id=i, label=i, box=[0, 0, 9, 9], negative=False, image_sha256=sha256) for i in ids]
    boxes = {"person_box": [0, 0, 5, 9], "object_box": [5, 0, 9, 9]}
    interactions = [StoredInteraction(id=verb, verb=verb, object="it", image_sha256=sha256, **boxes) for verb in verbs]
    embeddings = {model: {i: i.encode() for i in ids}, f"{model} verbs": {verb: verb.encode() for verb in verbs}}
    marks = [*examples, *interactions]
    if complete:
        marks.append(CompleteImage(id=complete, image_sha256=sha256))
        embeddings[model][complete] = b""
    return records.NewImage(data, sha256, marks, embeddings)


def put(store, name, *images):
    return store.write(name, Change(images, replace=True))


def test_embeddings_are_kept_apart_by_model_and_go_with_their_example(store):
    put(store, "set", image(b"photo", "a", "b"))
    revision = store.revision("set")
    store.put_embeddings("set", "new", {"a": b"A", "deleted meanwhile": b"?"})
    assert store.snapshot("set", "old").embeddings == {"a": b"a", "b": b"b"}
    assert store.snapshot("set", "new")[1:] == (revision, {"a": b"A"})
    store.write("set", Change(remove="a"))
    assert store.snapshot("set", "new").embeddings == {} and store.revision("set") != revision


def test_an_interaction_has_its_own_models_embedding_and_keeps_its_image(store):
    photo = image(b"photo", "a", verbs=["ride"])
    put(store, "set", photo)
    store.put_embeddings("set", "new verbs", {"ride": b"R"})
    assert store.snapshot("set", "old", "new verbs").embeddings == {"a": b"a", "ride": b"R"}
    assert store.write("set", Change(remove="a")).interactions == photo.marks[1:]
    assert [(each.example_count, each.interaction_count) for each in store.summaries()] == [(0, 1)]
    assert store.image("set", photo.sha256) == b"photo"
    assert store.write("set", Change(remove="ride")).interactions == [] and store.image("set", photo.sha256) is None


def test_a_complete_image_is_marked_once_and_outlives_its_examples(store):
    photo = image(b"photo", "a", complete="first")
    put(store, "set", photo, image(b"photo", complete="second"))
    assert store.write("set", Change(remove="a")).complete_images == photo.marks[1:]
    assert store.snapshot("set", "old").embeddings == {"first": b""} and store.image("set", photo.sha256) == b"photo"
    assert store.write("set", Change(remove="first")).complete_images == [] and not store.image("set", photo.sha256)


def said(*examples):
    """Of one photo. Each is a label, with "not " before it for a negative, and a box's left edge."""
    sha256 = hashlib.sha256(b"photo").hexdigest()
    marks = [
        StoredExample(
            id=uuid.uuid4().hex,
            label=words.removeprefix("not "),
            negative=words.startswith("not "),
            box=[left, 0, left + 20, 20],
            image_sha256=sha256,
        )
        for words, left in examples
    ]
    return records.NewImage(b"photo", sha256, marks, {"old": {mark.id: b"vector" for mark in marks}})


@pytest.mark.parametrize(
    ("old", "new", "stays"),
    [
        ("cat", [("not cat", 1)], False),
        ("cat", [("not anything", 1)], False),
        ("cat", [("dog", 0)], False),
        ("cat", [("cat", 1)], False),
        ("not cat", [("cat", 1)], False),
        ("not anything", [("cat", 1)], False),
        ("cat", [("not dog", 0)], True),
        ("not cat", [("dog", 0)], True),
        ("not cat", [("not dog", 0)], True),
        ("cat", [("not cat", 8)], True),
        ("cat", [("cat", 0), ("dog", 1)], True),
    ],
)
def test_the_latest_word_on_a_box_stands(store, old, new, stays):
    elsewhere = image(b"another photo", "cat", "dog")
    first = put(store, "set", said((old, 0)), elsewhere).examples[0]
    after = store.write("set", Change([said(*new)], same_box_iou=0.7))
    assert (first in after.examples) == stays and len(after.warnings) == (not stays)
    assert all(mark in after.examples for mark in elsewhere.marks)
    assert store.snapshot("set", "old").embeddings.keys() == {each.id for each in after.examples}
    if isinstance(store, redis.RedisStore):
        with store._connected() as client:
            assert client.hexists(redis._key("set"), redis._vector(first.id, "old")) == stays
    again = store.write("set", Change([said(*new)], same_box_iou=0.7))
    assert again == store.read("set") == after.model_copy(update={"warnings": []})


def test_a_write_raises_the_format_of_redis_so_that_no_earlier_release_drops_what_it_does_not_know(spare_redis):
    url, client = spare_redis
    load_redis_fixture(client, 1)
    changed = redis.RedisStore(url).write("fixture", Change(thresholds={"Münze": 0.5}))
    assert len(changed.examples) == 2 and int(client.get(redis.FORMAT_KEY)) == redis.FORMAT_VERSION


def test_an_image_goes_with_its_last_example(store):
    first, second = image(b"first", "a", "b"), image(b"second", "c")
    put(store, "set", first, second)
    for example_id, left in (("a", b"first"), ("b", None)):
        store.write("set", Change(remove=example_id))
        assert store.image("set", first.sha256) == left
    put(store, "set", first)
    assert store.image("set", second.sha256) is None


@pytest.mark.parametrize(
    ("limit", "noun"),
    [
        ("MAX_EXAMPLES_PER_SET", "examples"),
        ("MAX_INTERACTIONS_PER_SET", "interactions"),
        ("MAX_COMPLETE_IMAGES_PER_SET", "complete images"),
        ("MAX_LABELS_PER_SET", "labels"),
        ("MAX_IMAGE_BYTES_PER_SET", "bytes"),
    ],
)
def test_a_set_stops_at_its_limits(store, monkeypatch, limit, noun):
    monkeypatch.setattr(rules, limit, 2)
    before = put(store, "set", image(b"1", "a", "b", verbs="xy", complete="one"), image(b"2", complete="two"))
    with pytest.raises(InvalidRequest, match=f"3 {noun}.*the limit is 2"):
        store.write("set", Change([image(b"3", "c", verbs="z", complete="three")], replace=False))
    assert store.read("set") == before


def test_a_full_store_takes_changes_but_no_new_set(store, monkeypatch):
    monkeypatch.setattr(rules, "MAX_SETS", 1)
    for version in (1, 2):
        assert put(store, "first").version == version
    with pytest.raises(InvalidRequest, match="the limit is 1"):
        put(store, "second")
    with pytest.raises(NotFound):
        store.read("second")


def test_a_version_never_repeats_however_many_names_were_deleted(store, monkeypatch):
    monkeypatch.setattr(rules, "MAX_DELETED_NAMES", 2)
    seen = []
    for name in "aaabcdab":
        seen.append((name, put(store, name).version))
        store.delete(name)
    assert len(set(seen)) == len(seen) and seen[:4] == [("a", 1), ("a", 2), ("a", 3), ("b", 1)]


def test_a_draft_is_unseen_until_it_replaces_the_set_on_its_conditions(store):
    old_image, first, second = image(b"old", "a"), image(b"first", "b"), image(b"second", "c")
    old, draft = put(store, "set", old_image), store.create_draft("set")
    for each in (first, second):
        store.write_draft("set", draft, Change([each]))
    for condition, error in ((Change(create_only=True), AlreadyExists), (Change(if_version=2), VersionMismatch)):
        with pytest.raises(error):
            store.commit_draft("set", draft, condition)
    with pytest.raises(NotFound):
        store.commit_draft("another set", draft, Change())
    assert store.read("set") == old and len(store.summaries()) == 1 and not store.image("set", first.sha256)

    new = store.commit_draft("set", draft, Change(if_version=1))
    assert (new.version, new.examples) == (2, first.marks + second.marks) and store.read("set") == new
    assert store.snapshot("set", "old").embeddings == {"b": b"b", "c": b"c"}
    assert [store.image("set", each.sha256) for each in (old_image, second)] == [None, b"second"]
    for call in (partial(store.commit_draft, change=Change()), store.delete_draft):
        with pytest.raises(NotFound, match="no draft"):
            call("set", draft)
    assert store.read("set") == new


def test_drafts_are_limited_and_expire(store, monkeypatch):
    monkeypatch.setattr(rules, "MAX_DRAFTS", 1)
    draft = store.create_draft("set")
    with pytest.raises(Overloaded, match="the limit is 1"):
        store.create_draft("set")
    store.delete_draft("set", draft)
    monkeypatch.setattr(rules, "DRAFT_LIFETIME_S", 0)
    expired, _ = store.create_draft("set"), store.create_draft("set")
    with pytest.raises(NotFound, match="expired"):
        store.commit_draft("set", expired, Change())


def test_a_full_redis_takes_deletions(spare_redis):
    url, client = spare_redis
    store = redis.RedisStore(url)
    put(store, "set", photo := image(b"photo", "a"), image(b"other", "b"))
    draft = store.create_draft("set")
    client.config_set("maxmemory", 1)
    try:
        with pytest.raises(StoreFull):
            put(store, "another")
        assert len(store.write("set", Change(remove="a")).examples) == 1 and not store.image("set", photo.sha256)
        store.delete_draft("set", draft)
        store.delete("set")
    finally:
        client.config_set("maxmemory", 0)
    assert store.summaries() == [] and put(store, "set").version == 3


def test_a_store_from_a_later_release_is_left_alone(tmp_path, spare_redis):
    with closing(sqlite3.connect(tmp_path / "store")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreUnavailable, match="format 99"):
        sqlite.SqliteStore(tmp_path / "store")
    url, client = spare_redis
    client.set(redis.FORMAT_KEY, 99)
    with pytest.raises(StoreUnavailable, match="format 99"):
        put(redis.RedisStore(url), "set")


def versions(module):
    return pytest.mark.parametrize("version", range(1, module.FORMAT_VERSION + 1))


def load_redis_fixture(client, version):
    for command in json.loads((FORMATS / f"redis-{version}.json").read_text("utf-8")):
        client.execute_command(
            *[base64.b64decode(part["base64"]) if isinstance(part, dict) else part for part in command]
        )


def assert_is_the_fixture(prompt_set, version):
    taught = [(i["verb"], i["object"], i["person_box"], i["object_box"]) for i in prompt_set["interactions"]]
    assert taught == ([("wägen", "Münze", [0, 0, 30.5, 64], [11, 12, 59, 58])] if version > 1 else [])
    assert prompt_set["thresholds"] == ({"Münze": 0.25} if version > 1 else {})
    assert [(e["label"], e["box"], e["negative"], e["scope"]) for e in prompt_set["examples"]] == [
        ("Münze", [11, 12, 59, 58], False, "class"),
        ("Münze", [0, 0, 10.5, 10.5], True, "self" if version > 2 else "similar"),
    ]
    complete = [each["image_sha256"] for each in prompt_set["complete_images"]]
    assert complete == ([prompt_set["examples"][0]["image_sha256"]] if version > 2 else [])
    assert prompt_set["classes"] == (["cat"] if version > 2 else [])


@versions(sqlite_formats)
def test_each_sqlite_format_is_read(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "store")) as db:
        db.executescript((FORMATS / f"sqlite-{version}.sql").read_text("utf-8"))
    store = sqlite.SqliteStore(tmp_path / "store")
    prompt_set, sha256 = store.read("fixture"), store.read("fixture").examples[0].image_sha256
    assert_is_the_fixture(prompt_set.model_dump(), version)
    assert hashlib.sha256(store.image("fixture", sha256)).hexdigest() == sha256
    assert len(store.snapshot("fixture", "retired").embeddings) == 2 + (version > 2)
    store.write("fixture", Change([image(b"more", verbs=["ride"])], replace=False))
    changed = store.write("fixture", Change(thresholds={"Münze": 0.5}))
    assert sqlite.SqliteStore(tmp_path / "store").read("fixture") == changed
    assert (changed.examples, changed.interactions[-1].verb) == (prompt_set.examples, "ride")
    store.delete("fixture")
    with closing(sqlite3.connect(tmp_path / "store")) as db:
        assert [db.execute(f"SELECT * FROM {each}").fetchall() for each in ("images", "marks", "embeddings")] == [
            []
        ] * 3


@versions(redis)
def test_each_redis_format_is_read_and_encoded_again(redis_server, replica, version):
    load_redis_fixture(redis_server.client, version)
    api = Rest(replica)
    assert_is_the_fixture(api.get("fixture"), version)
    assert {"name": "fixture", "version": 1, "example_count": 2, "interaction_count": int(version > 1)} in api.list()
    file = api.export("fixture")
    api.import_file(f"fresh {version}", file)
    names = "fixture", f"fresh {version}"
    photo = base64.b64decode(json.loads(file)["images"][0]["image"])
    again, fresh = (api.detect(photo, prompt_set=name, threshold=0) for name in names)
    assert again == fresh and again["detections"]
    again, fresh = (api.interactions(photo, prompt_set=name, threshold=0, **ASKED) for name in names)
    assert again == fresh and again["interactions"]
    api.delete("fixture")


def test_a_full_store_still_serves_a_set_of_another_model(redis_server, replica):
    load_redis_fixture(redis_server.client, 2)
    api = Rest(replica)
    photo = api.image("fixture", api.get("fixture")["examples"][0]["image_sha256"])
    redis_server.client.config_set("maxmemory", 1)
    try:
        assert list(api.detect(photo, prompt_set="fixture")["counts"]) == ["Münze"]
    finally:
        redis_server.client.config_set("maxmemory", 0)
        api.delete("fixture")


@versions(set_file)
def test_each_export_format_is_imported(server, version):
    file = (FORMATS / f"export-{version}.json").read_bytes()
    assert_is_the_fixture(server.http.post("/v1/prompt-sets/old/import", files={"file": file}).json(), version)
