"""Actions, absence, and verbs and objects that only the vision-language tower knows."""

import json

import numpy as np
import pytest
from harness import picture, saved
from transports import Refused, Rest

from lookalike import Client
from lookalike.models.overlap import iou
from lookalike.service.detection.detector import Detector
from lookalike.service.interactions.people import People, in_view
from lookalike.service.schema.negation import is_negated
from lookalike.service.settings import Settings
from lookalike.service.text.phrases import action_phrase, pair_phrase

ASTRONAUT, CAMERA, COFFEE = (saved(picture(name), "JPEG") for name in ("astronaut", "camera", "coffee"))
SHE, HELMET = [20, 15, 365, 512], [278, 343, 505, 512]


@pytest.fixture
def api(server, tower):
    return Rest(server)


def said(reply):
    return [(each["verb"], each["object"], each["absent"]) for each in reply["interactions"]]


def test_an_action_has_no_object_and_is_the_same_on_each_transport(api, server):
    actions = ["swimming", "take a photo", "riding a bicycle", "smoking"]
    reply = api.interactions(CAMERA, actions=actions)
    assert said(reply) == [("take a photo", None, False)] and reply["interactions"][0]["object_box"] is None
    with Client(f"grpc://{server.grpc_address}") as client:
        result = client.interactions(CAMERA, actions=actions)
    assert result.model_dump() == reply and result.draw(CAMERA).size == (512, 512)
    form = server.http.post("/v1/interactions", files={"image": CAMERA}, data={"actions": json.dumps(actions[1:2])})
    assert form.json()["interactions"][0]["score"] == pytest.approx(reply["interactions"][0]["score"], rel=1e-4)


def test_a_person_either_does_a_thing_or_is_absent_from_it(api):
    things = [("wear", "space suit"), ("wear", "sombrero"), ("ride", "horse")]
    queries = [{"verb": verb, "object": thing, "absent": absent} for verb, thing in things for absent in (False, True)]
    reply = api.interactions(ASTRONAUT, queries=[*queries, {"verb": "swim", "absent": True}])
    expected = [
        ("wear", "space suit", False),
        ("wear", "sombrero", True),
        ("ride", "horse", True),
        ("swim", None, True),
    ]
    assert sorted(said(reply), key=str) == sorted(expected, key=str)
    assert not reply["warnings"] and not reply["skipped_queries"]
    for each in reply["interactions"]:
        assert (each["object_box"] is None) == each["absent"]
        assert iou(np.array([each["person_box"]]), np.array([SHE])) > 0.5


def test_no_one_is_absent_from_a_photo_without_people(api):
    asked = {"queries": [{"verb": "wear", "object": "helmet", "absent": True}], "actions": ["smoking"]}
    assert api.interactions(COFFEE, **asked)["interactions"] == []


def test_a_doubtful_person_is_in_view_only_if_their_head_is(tower, cache_dir):
    detector = Detector(Settings(cache_dir=cache_dir, threads=1))
    man_and_legs = np.array([[0, 60, 330, 512], [0, 330, 180, 512]], np.float32) / 512
    people = People(man_and_legs, np.full(2, 0.4), np.full(2, 0.5))
    man, legs = in_view(detector, detector.images.encode(CAMERA), people).sureness_N
    assert legs < 0.3 < man


def test_an_open_object_gets_its_box(api):
    reply = api.interactions(ASTRONAUT, queries=[{"verb": "hold", "object": "space helmet"}], threshold=0)
    assert iou(np.array([reply["interactions"][0]["object_box"]]), np.array([HELMET])) > 0.5
    given = {"person_boxes": [SHE], "object_boxes": [[0, 0, 100, 300], HELMET], "threshold": 0}
    best, other = api.interactions(ASTRONAUT, queries=[{"verb": "hold", "object": "space helmet"}], **given)[
        "interactions"
    ]
    assert best["object_box"] == HELMET and other["score"] < best["score"] / 2


def test_the_tower_ranks_open_verbs_whatever_their_form(api):
    verbs = ["Posing with", "pose with", "wash", "paint"]
    reply = api.interactions(
        ASTRONAUT,
        queries=[{"verb": verb, "object": "helmet"} for verb in verbs],
        examples=[{"label": "helmet", "box": HELMET}],
        person_boxes=[SHE],
        object_boxes=[HELMET],
        threshold=0,
    )
    first, second, *others = reply["interactions"]
    assert {first["verb"], second["verb"]} == set(verbs[:2]) and first["score"] == pytest.approx(second["score"])
    assert len(others) == 2 and not reply["warnings"]


@pytest.mark.parametrize("by", ["an example of the object", "an example of the interaction"])
def test_what_is_worn_counts_though_the_network_never_learnt_that(api, by):
    badge = [131, 346, 211, 426]
    queries = [{"verb": "wear", "object": "badge", "absent": absent} for absent in (False, True)]
    if by == "an example of the object":
        reply = api.interactions(ASTRONAUT, queries=queries, examples=[{"label": "badge", "box": badge}])
    else:
        worn = {"verb": "wear", "object": "badge", "person_box": SHE, "object_box": badge}
        api.put("badges", (ASTRONAUT, {"interactions": [worn]}))
        reply = api.interactions(saved(picture("astronaut"), "PNG"), queries=queries, prompt_set="badges")
    assert set(said(reply)) == {("wear", "badge", False)}
    assert iou(np.array([reply["interactions"][0]["object_box"]]), np.array([badge])) > 0.5


def test_open_words_have_limits(api):
    with pytest.raises(Refused, match="101 have an open object; the limit is 100"):
        api.interactions(COFFEE, queries=[{"verb": "hold" + " " * count, "object": "anvil"} for count in range(101)])
    with pytest.raises(Refused, match=r"actions.*500"):
        api.interactions(COFFEE, actions=["smoking"] * 501)


@pytest.mark.parametrize(
    "asked",
    [
        {"queries": [{"verb": "not ride", "object": "horse"}]},
        {"queries": [{"verb": "without", "object": "helmet"}]},
        {"queries": [{"verb": "wear", "object": "no helmet"}]},
        {"queries": [{"verb": "not smoking", "absent": True}]},
        {"actions": ["riding without a helmet"]},
    ],
)
def test_a_negation_is_refused_and_never_answered_with_its_opposite(api, asked):
    with pytest.raises(Refused, match=r"INVALID_ARGUMENT.*holds a negation.*`absent`"):
        api.interactions(COFFEE, **asked)


def test_a_negation_may_label_examples_but_finds_nothing_by_name(api):
    given = {"person_boxes": [SHE], "object_boxes": [HELMET], "examples": [{"label": "NO-Hardhat", "box": HELMET}]}
    reply = api.interactions(ASTRONAUT, queries=[{"verb": "hold", "object": "NO-Hardhat"}], threshold=0, **given)
    assert said(reply) == [("hold", "NO-Hardhat", False)]
    reply = api.detect(COFFEE, classes=["no cup"])
    assert not reply["counts"] and "'no cup' holds a negation" in reply["warnings"][0]


def test_an_open_verb_without_an_object_says_what_it_leaves_out(api):
    with pytest.raises(Refused, match=r"'wear helmet' seems to hold its object.*action"):
        api.interactions(COFFEE, queries=[{"verb": "wear helmet"}])
    (warning,) = api.interactions(COFFEE, queries=[{"verb": "lean on"}, {"verb": "sit on"}])["warnings"]
    assert "'lean on' was tried only with the 80 objects" in warning


def test_negations_are_told_from_names():
    negated = "no_helmet, NoMask, isn't wearing, doesn\N{RIGHT SINGLE QUOTATION MARK}t wear, w/o vest, non-smoking, "
    negated += "helmetless, missing gloves, not holding a sign, not holding a no parking sign"
    names = "no parking sign, holding a do-not-disturb sign, non-stick pan, No. 2 pencil, cordless drill, notebook, "
    names += "forget-me-not, knot, nose, bless, cannon"
    assert [text for text in f"{negated}, {names}".split(", ") if is_negated(text)] == negated.split(", ")


def test_words_become_english():
    actions = ["smoke", "Sat_down", "swing", "lie on", "saw wood", "pushing a cart", "asleep"]
    expected = ["smoking", "sitting down", "swinging", "lying on", "sawing wood", "pushing a cart", "asleep"]
    assert list(map(action_phrase, actions)) == expected
    assert [pair_phrase("wears", each) for each in ("gloves", "the apron")] == ["wearing gloves", "wearing an apron"]
