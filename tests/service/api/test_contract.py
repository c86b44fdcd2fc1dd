"""One contract, for each transport and each store."""

import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from harness import COIN, picture, saved
from transports import Grpc, Refused, Rest

COINS, CHELSEA = saved(picture("coins")), saved(picture("chelsea"), "JPEG")
CAT = {"label": "cat", "box": [16, 0, 396, 295]}
ONE_COIN, ONE_CAT = (COINS, [COIN]), (CHELSEA, [CAT])
NOT_A_COIN = COINS, [COIN | {"negative": True}]  # quick to store, since nothing searches for it
ASTRONAUT = saved(picture("astronaut"), "JPEG")
CRADLE = {"verb": "Cradling", "object": "Helm", "person_box": [20, 15, 365, 512], "object_box": [278, 343, 505, 512]}
ABOUT_CRADLE = {"person_boxes": [CRADLE["person_box"]], "object_boxes": [CRADLE["object_box"]]}


@pytest.fixture(params=[(Rest, "server"), (Grpc, "replica")], ids=["rest-sqlite", "grpc-redis"])
def api(request):
    """A transport cannot see the store. `test_every_way_in_gives_the_same_bits` has all four pairs."""
    transport, service = request.param
    return transport(request.getfixturevalue(service))


@pytest.fixture
def name():
    return uuid.uuid4().hex


def labels(prompt_set):
    return [example["label"] for example in prompt_set["examples"]]


def looked_for(api, name):
    reply = api.detect(CHELSEA, prompt_set=name)
    return reply["prompt_set_version"], sorted(reply["counts"])


def test_each_change_makes_a_version_that_detection_then_uses(api, name):
    made = api.put(name, ONE_COIN)
    assert (made["name"], made["version"], made["examples"][0]["box"]) == (name, 1, COIN["box"])
    assert looked_for(api, name) == (1, ["coin"])

    added = api.add(name, ONE_CAT)
    assert (added["version"], labels(added)) == (2, ["coin", "cat"]) and api.get(name) == added
    assert {"name": name, "version": 2, "example_count": 2, "interaction_count": 0} in api.list()
    assert looked_for(api, name) == (2, ["cat", "coin"])

    removed = api.delete_example(name, made["examples"][0]["id"])
    assert (removed["version"], labels(removed)) == (3, ["cat"])
    assert looked_for(api, name) == (3, ["cat"])

    replaced = api.put(name, ONE_COIN)
    assert (replaced["version"], labels(replaced)) == (4, ["coin"])

    api.delete(name)
    assert name not in [summary["name"] for summary in api.list()]
    for call in (api.get, api.delete, api.export, lambda name: api.add(name, ONE_CAT)):
        with pytest.raises(Refused, match=f"NOT_FOUND.*{name}"):
            call(name)

    assert api.put(name, ONE_CAT)["version"] == 5, "a version never repeats"
    assert looked_for(api, name) == (5, ["cat"])


def test_a_refused_write_changes_nothing(api, name):
    before = api.put(name, ONE_COIN)
    outside, broken = (COINS, [COIN | {"box": [900, 0, 950, 50]}]), (b"not an image", [COIN])
    for bad, field in ((outside, r"images\[1\].examples\[0\].box"), (broken, r"images\[1\].image")):
        for write in (api.put, api.add):
            with pytest.raises(Refused, match=f"INVALID_ARGUMENT: {field}") as caught:
                write(name, ONE_CAT, bad)
            assert re.fullmatch(field, caught.value.headers["x-error-field"])
    with pytest.raises(Refused, match=r"NOT_FOUND.*no-such-id"):
        api.delete_example(name, "no-such-id")
    assert api.get(name) == before


def test_a_write_can_refuse_to_replace_a_set(api, name):
    before, file = api.put(name, ONE_COIN, create_only=True), api.export(name)
    for write, content in ((api.put, ONE_CAT), (api.import_file, file)):
        with pytest.raises(Refused, match=f"ALREADY_EXISTS.*{name}") as caught:
            write(name, content, create_only=True)
        assert caught.value.headers["x-error"] == "AlreadyExists"
    assert api.get(name) == before


def test_a_source_image_comes_back_from_its_own_set_only(api, name):
    sha256 = api.put(name, ONE_COIN)["examples"][0]["image_sha256"]
    assert api.image(name, sha256) == COINS
    api.put(f"{name} other", ONE_CAT)
    with pytest.raises(Refused, match=r"NOT_FOUND.*no image"):
        api.image(f"{name} other", sha256)
    with pytest.raises(Refused, match="INVALID_ARGUMENT: sha256"):
        api.image(name, "head")


def test_class_thresholds_are_versioned_exported_and_used_unless_the_request_has_one(api, name):
    cat_id = api.put(name, ONE_COIN, ONE_CAT)["examples"][1]["id"]
    plain = api.detect(COINS, prompt_set=name)
    wanted = {"cat": 0.1, "coin": plain["detections"][4]["score"]}
    changed = api.put_thresholds(name, wanted)
    assert (changed["version"], changed["thresholds"]) == (2, wanted) and api.get(name) == changed
    strict = api.detect(COINS, prompt_set=name)
    assert (strict["detections"], strict["thresholds"]) == (plain["detections"][:5], wanted)
    assert api.detect(COINS, prompt_set=name, threshold=plain["threshold"]) == plain | {"prompt_set_version": 2}

    for bad, cause in (({"cion": 0.5}, "no positive example labelled 'cion'"), ({"coin": 35}, "thresholds.coin")):
        with pytest.raises(Refused, match=f"INVALID_ARGUMENT.*{cause}"):
            api.put_thresholds(name, bad)
    assert api.import_file(f"{name} copy", api.export(name))["thresholds"] == wanted
    assert api.add(name, ONE_COIN)["thresholds"] == wanted
    assert api.delete_example(name, cat_id)["thresholds"] == api.get(name)["thresholds"] == {"coin": wanted["coin"]}
    assert api.put(name, ONE_COIN)["thresholds"] == {}


def test_interactions_are_stored_exported_used_and_deleted(api, name):
    made = api.put(name, (ASTRONAUT, {"interactions": [CRADLE]}), ONE_COIN)
    (taught,) = made["interactions"]
    assert taught.items() > CRADLE.items() and api.get(name) == made
    assert {"name": name, "version": 1, "example_count": 1, "interaction_count": 1} in api.list()
    with pytest.raises(Refused, match=r"INVALID_ARGUMENT: images\[0\].interactions\[0\].object_box"):
        api.add(name, (ASTRONAUT, {"interactions": [CRADLE | {"object_box": [900, 0, 950, 50]}]}))

    api.import_file(f"{name} copy", api.export(name))
    original, copy = (api.interactions(ASTRONAUT, prompt_set=each, **ABOUT_CRADLE) for each in (name, f"{name} copy"))
    assert original == copy and original["prompt_set_version"] == 1
    assert [(each["verb"], each["object"]) for each in original["interactions"]] == [("Cradling", "Helm")]

    assert api.delete_example(name, taught["id"]) == made | {"version": 2, "interactions": []}


def test_scopes_complete_images_and_class_names_are_stored_and_exported(api, name):
    drawn = [
        COIN,
        COIN | {"negative": True, "box": [0, 0, 20, 20]},
        COIN | {"box": [315, 156, 380, 218], "scope": "self"},
    ]
    clicks = [{"label": "coin", "point": [45, 54], "scope": "similar"}]
    made = api.put(name, (COINS, {"examples": drawn, "clicks": clicks}), (CHELSEA, {"complete": True}), classes=["dog"])
    for held in (made, api.get(name), api.import_file(f"{name} copy", api.export(name))):
        assert [example["scope"] for example in held["examples"]] == ["class", "similar", "self", "similar"]
        assert [api.image(name, each["image_sha256"]) for each in held["complete_images"]] == [CHELSEA]
        assert held["classes"] == ["dog"]
    assert api.add(name, classes=["cat", "dog"])["classes"] == ["dog", "cat"]
    assert api.delete_example(name, made["complete_images"][0]["id"])["complete_images"] == []
    assert api.put(name, classes=["cup"]).items() > {"examples": [], "classes": ["cup"]}.items()
    with pytest.raises(Refused, match=r"INVALID_ARGUMENT: images\[0\].examples\[0\].scope"):
        api.add(name, (COINS, [COIN | {"scope": "all"}]))


def test_an_addition_that_is_repeated_changes_nothing(api, name):
    api.put(name, ONE_CAT)
    once, again = (api.add(name, (COINS, {"examples": [COIN], "complete": True}), classes=["dog"]) for _ in range(2))
    assert once == again and once | {"warnings": []} == api.get(name) and once["version"] == 2


def test_class_names_are_looked_for_beside_a_set_and_an_open_one_is_named(api, name, tower):
    api.put(name, ONE_COIN)
    reply = api.detect(CHELSEA, prompt_set=name, classes=["Cats", "sprocket"])
    assert reply["counts"].keys() == {"Cats", "coin", "sprocket"} and reply["detections"][0]["label"] == "Cats"
    assert reply["open_classes"] == ["sprocket"] and reply["counts"]["sprocket"] == 0 and not reply["warnings"]


def test_a_set_with_its_last_example_removed_says_so(api, name):
    (example,) = api.put(name, ONE_COIN)["examples"]
    assert api.delete_example(name, example["id"])["examples"] == []
    with pytest.raises(Refused, match=r"INVALID_ARGUMENT.*no positive example") as caught:
        api.detect(COINS, prompt_set=name)
    assert caught.value.headers["x-error-field"] == "prompt_set"
    assert api.import_file(name, api.export(name))["examples"] == []


def test_concurrent_additions_lose_nothing(api, name):
    api.put(name, ONE_CAT)
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda n: api.add(name, (COINS, [COIN | {"negative": True, "label": str(n)}])), range(16))
        )
    assert sorted(reply["version"] for reply in replies) == list(range(2, 18))
    assert len({example["id"] for example in api.get(name)["examples"]}) == 17


def test_a_slip_in_a_label_makes_no_class_of_its_own(api, name):
    api.put(name, (COINS, [COIN]))
    box = [315, 156, 380, 218]
    slips = {
        "'[cC]oin' and '[cC]oin' differ only in case": {"label": "Coin", "box": box},
        "needs the `label` of its class, such as 'coin'": {"box": box, "scope": "similar"},
    }
    for message, slip in slips.items():
        with pytest.raises(Refused, match=message):
            api.detect(COINS, examples=[COIN, slip])
        with pytest.raises(Refused, match=message):
            api.detect(COINS, prompt_set=name, examples=[slip])
        with pytest.raises(Refused, match=message):
            api.add(name, (COINS, [slip]))
    with pytest.raises(Refused, match="'hard hat' and 'hard_hat' differ only"):
        api.detect(COINS, classes=["hard_hat", "hard hat"])
    letters = [COIN | {"label": "a"}, {"label": "A", "box": box}]
    assert api.detect(COINS, examples=letters)["counts"].keys() == {"a", "A"}


def test_names_and_labels_stay_text(api):
    texts = ["Schrauben M4 ø 零件", "'; DROP TABLE sets; --", '<b>100%?#"', "lookalike:sets {*}"]
    for text in texts:
        api.put(text, (COINS, [COIN | {"label": label} for label in texts]) if text == texts[0] else NOT_A_COIN)
        assert api.get(text)["name"] == json.loads(api.export(text))["name"] == text
    assert sorted(api.detect(COINS, prompt_set=texts[0])["counts"]) == sorted(texts)


def test_an_imported_set_detects_as_the_exported_one_did(api, name):
    api.put(name, (COINS, [COIN, {"label": "coin", "box": [315, 156, 380, 218], "negative": True}]), ONE_CAT)
    file = api.export(name)
    imported = api.import_file(f"{name} copy", file)
    assert [e | {"id": 0} for e in imported["examples"]] == [e | {"id": 0} for e in api.get(name)["examples"]]
    original, copy = (api.detect(COINS, prompt_set=each, threshold=0) for each in (name, f"{name} copy"))
    assert original == copy and original["detections"]


def test_a_file_that_cannot_be_imported_changes_nothing(api, name):
    before, file = api.put(name, ONE_COIN), api.export(name)
    later = json.dumps(json.loads(file) | {"format_version": 99, "more": 1}).encode()
    for bad, cause in ((file[:-99], "not valid JSON"), (b"{}", "not an exported"), (later, "upgrade Lookalike")):
        with pytest.raises(Refused, match=f"INVALID_ARGUMENT.*{cause}"):
            api.import_file(name, bad)
    assert api.get(name) == before


def test_every_way_in_gives_the_same_bits(server, replica, name):
    apis = [transport(service) for transport in (Rest, Grpc) for service in (server, replica)]
    for api in apis[:2]:
        api.put(name, ONE_COIN, (ASTRONAUT, {"interactions": [CRADLE]}))
    clicked = {"clicks": [{"label": "coin", "point": [155, 51]}], "classes": ["cat"], "region": [0, 0, 384, 90]}
    for call, found, image, fields in [
        ("detect", "detections", COINS, {"examples": [COIN], "prompt_set": name, "max_detections": 40}),
        ("detect", "detections", COINS, clicked),
        ("interactions", "interactions", ASTRONAUT, {"prompt_set": name, **ABOUT_CRADLE}),
        ("interactions", "interactions", ASTRONAUT, {"queries": [{"verb": "Holding"}], "max_detections": 9}),
    ]:
        first, *others = (getattr(api, call)(image, threshold=0, **fields) for api in apis)
        streams = apis[2:] if "prompt_set" in fields else []
        others += [api.stream(call, image, threshold=0, **fields) for api in streams]
        assert first[found] and others == [first] * len(others)
    assert [api.interactions(ASTRONAUT, threshold=0, person_boxes=[])["interactions"] for api in apis] == [[]] * 4
    assert [api.model() for api in apis] == [apis[0].model()] * 4


@pytest.mark.parametrize(
    ("call", "fields"),
    [
        ("detect", {"examples": [COIN | {"box": [50.0, 50.0, 10.0, 10.0]}]}),
        ("detect", {"prompt_set": "never made"}),
        ("detect", {}),
        ("detect", {"image": b"", "examples": [COIN]}),
        ("detect", {"image": b"%PDF-1.7", "examples": [COIN]}),
        ("detect", {"examples": [COIN], "max_detections": 0}),
        ("detect", {"examples": [COIN], "region": [0.0, 0.0, 9.0]}),
        ("detect", {"clicks": [{"point": [900.0, 9.0]}]}),
        ("detect", {"classes": [" "]}),
        ("interactions", {"image": b"%PDF-1.7"}),
        ("interactions", {"prompt_set": "never made"}),
        ("interactions", {"queries": [{"verb": " "}]}),
        ("interactions", {"person_boxes": [[900.0, 0.0, 950.0, 50.0]]}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_both_transports_and_the_stream_word_an_error_alike(server, call, fields):
    errors = set()
    for send in (getattr(Rest(server), call), getattr(Grpc(server), call), partial(Grpc(server).stream, call)):
        with pytest.raises(Refused, match=r"^(INVALID_ARGUMENT|NOT_FOUND)") as caught:
            send(**{"image": COINS} | fields)
        errors.add(str(caught.value))
    assert len(errors) == 1
