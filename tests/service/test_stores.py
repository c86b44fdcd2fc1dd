"""What both stores promise, and the files of every released format, which must stay readable."""

import base64
import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from transports import Rest

from lookalike.service import set_files
from lookalike.service.errors import InvalidRequest, NotFound, StoreUnavailable
from lookalike.service.messages import StoredExample
from lookalike.service.store import records, redis, sqlite

FORMATS = Path(__file__).parents[1] / "data" / "formats"
"""One set, "fixture", under a model that no longer exists. A new format adds a file; none is ever changed."""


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


def image(data, *ids):
    sha256 = hashlib.sha256(data).hexdigest()
    examples = [StoredExample(id=i, label=i, box=[0, 0, 9, 9], negative=False, image_sha256=sha256) for i in ids]
    return records.NewImage(data, examples, [i.encode() for i in ids])


def test_embeddings_are_kept_apart_by_model_and_go_with_their_example(store):
    store.write("set", [image(b"photo", "a", "b")], "old", replace=True)
    revision = store.revision("set")
    store.put_embeddings("set", "new", {"a": b"A", "deleted meanwhile": b"?"})
    assert store.snapshot("set", "old").embeddings == {"a": b"a", "b": b"b"}
    assert store.snapshot("set", "new")[1:] == (revision, {"a": b"A"})
    store.delete_example("set", "a")
    assert store.snapshot("set", "new").embeddings == {} and store.revision("set") != revision


def test_an_image_goes_with_its_last_example(store):
    first, second = image(b"first", "a", "b"), image(b"second", "c")
    store.write("set", [first, second], "model", replace=True)
    for example_id, left in (("a", b"first"), ("b", None)):
        store.delete_example("set", example_id)
        assert store.image("set", first.examples[0].image_sha256) == left
    store.write("set", [first], "model", replace=True)
    assert store.image("set", second.examples[0].image_sha256) is None


@pytest.mark.parametrize(
    ("limit", "noun"),
    [("MAX_EXAMPLES_PER_SET", "examples"), ("MAX_LABELS_PER_SET", "labels"), ("MAX_IMAGE_BYTES_PER_SET", "bytes")],
)
def test_a_set_stops_at_its_limits(store, monkeypatch, limit, noun):
    monkeypatch.setattr(records, limit, 2)
    before = store.write("set", [image(b"12", "a", "b")], "model", replace=True)
    with pytest.raises(InvalidRequest, match=f"3 {noun}.*the limit is 2"):
        store.write("set", [image(b"3", "c")], "model", replace=False)
    assert store.read("set") == before


def test_a_full_store_takes_changes_but_no_new_set(store, monkeypatch):
    monkeypatch.setattr(records, "MAX_SETS", 1)
    for version in (1, 2):
        assert store.write("first", [], "model", replace=True).version == version
    with pytest.raises(InvalidRequest, match="the limit is 1"):
        store.write("second", [], "model", replace=True)
    with pytest.raises(NotFound):
        store.read("second")


def test_a_store_from_a_later_release_is_left_alone(tmp_path, spare_redis):
    with closing(sqlite3.connect(tmp_path / "store")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreUnavailable, match="format 99"):
        sqlite.SqliteStore(tmp_path / "store")
    url, client = spare_redis
    client.set(redis.FORMAT_KEY, 99)
    with pytest.raises(StoreUnavailable, match="format 99"):
        redis.RedisStore(url).write("set", [], "model", replace=True)


def versions(module):
    return pytest.mark.parametrize("version", range(1, module.FORMAT_VERSION + 1))


def assert_is_the_fixture(prompt_set):
    assert [(e["label"], e["box"], e["negative"]) for e in prompt_set["examples"]] == [
        ("Münze", [11, 12, 59, 58], False),
        ("Münze", [0, 0, 10.5, 10.5], True),
    ]


@versions(sqlite)
def test_each_sqlite_format_is_read(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "store")) as db:
        db.executescript((FORMATS / f"sqlite-{version}.sql").read_text("utf-8"))
    store = sqlite.SqliteStore(tmp_path / "store")
    prompt_set, sha256 = store.read("fixture"), store.read("fixture").examples[0].image_sha256
    assert_is_the_fixture(prompt_set.model_dump())
    assert hashlib.sha256(store.image("fixture", sha256)).hexdigest() == sha256
    assert len(store.snapshot("fixture", "retired").embeddings) == 2


@versions(redis)
def test_each_redis_format_is_read_and_encoded_again(redis_server, replica, version):
    for command in json.loads((FORMATS / f"redis-{version}.json").read_text("utf-8")):
        parts = [base64.b64decode(part["base64"]) if isinstance(part, dict) else part for part in command]
        redis_server.client.execute_command(*parts)
    api = Rest(replica)
    assert_is_the_fixture(api.get("fixture"))
    assert {"name": "fixture", "version": 1, "example_count": 2} in api.list()
    file = api.export("fixture")
    api.import_file("fresh", file)
    photo = base64.b64decode(json.loads(file)["images"][0]["image"])
    again, fresh = (api.detect(photo, prompt_set=name, threshold=0) for name in ("fixture", "fresh"))
    assert again == fresh and again["detections"]


@versions(set_files)
def test_each_export_format_is_imported(server, version):
    file = (FORMATS / f"export-{version}.json").read_bytes()
    assert_is_the_fixture(server.http.post("/v1/prompt-sets/old/import", files={"file": file}).json())
