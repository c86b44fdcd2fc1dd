"""What the user said of a box holds: in a request, and in a set on its own image."""

import itertools
import tracemalloc

import numpy as np
import pytest
from harness import COIN, encoded, picture, saved

from lookalike.models.overlap import iou
from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.knowledge import SetKnowledge
from lookalike.service.detection.pipeline import detect
from lookalike.service.detection.prompts import embed
from lookalike.service.schema.messages import DetectRequest, StoredExample
from lookalike.service.settings import Settings

COINS = picture("coins")
SCOPES = ["class", "similar", "self"]
OTHER_COIN, NO_COIN = [315, 156, 380, 218], [60.25, 78, 200, 100]


def put(server, name, image, examples, classes=(), complete=False):
    images = [{"image": encoded(image), "examples": examples, "complete": complete}]
    server.http.put(f"/v1/prompt-sets/{name}", json={"images": images, "classes": classes}).raise_for_status()


def on(reply, box):
    return [each for each in reply["detections"] if iou(np.array([box], float), np.array([each["box"]]))[0, 0] > 0.7]


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("threshold", [None, 0, 1])
def test_a_positive_comes_back_once_as_drawn(server, scope, threshold):
    examples = [COIN, *({"label": "coin", "box": box, "scope": scope} for box in (OTHER_COIN, NO_COIN, NO_COIN))]
    reply = server.detect(COINS, examples=examples, threshold=threshold)
    for box in (COIN["box"], OTHER_COIN, NO_COIN):
        assert on(reply, box) == [{"label": "coin", "score": 1, "box": box}]
    assert reply["counts"] == {"coin": len(reply["detections"])}


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("label", ["coin", "not a class"])
def test_a_negatives_box_never_comes_back(server, scope, label):
    negative = {"label": label, "box": OTHER_COIN, "negative": True, "scope": scope}
    assert on(server.detect(COINS, examples=[COIN]), OTHER_COIN)
    assert not on(server.detect(COINS, examples=[COIN, negative], threshold=0), OTHER_COIN)


def test_scope_self_changes_no_other_box(server):
    before = server.detect(COINS, examples=[COIN])["detections"]
    gone = {"label": "coin", "box": before[3]["box"], "negative": True, "scope": "self"}
    after = server.detect(COINS, examples=[COIN, gone, {"label": "gap", "box": NO_COIN, "scope": "self"}])
    assert after["detections"] == [before[0], {"label": "gap", "score": 1, "box": NO_COIN}, *before[1:3], *before[4:]]


def test_a_loose_negative_of_scope_self_removes_the_object_in_it(server):
    loose = {"label": "coin", "box": [304, 147, 384, 228], "negative": True, "scope": "self"}
    assert not on(server.detect(COINS, examples=[COIN, loose]), OTHER_COIN)


@pytest.mark.parametrize("scope", SCOPES)
def test_a_box_is_given_another_label(server, scope):
    reply = server.detect(COINS, examples=[COIN, {"label": "medal", "box": OTHER_COIN, "scope": scope}])
    assert [each["label"] for each in on(reply, OTHER_COIN)] == ["medal"] and len(reply["detections"]) == 24


def test_saving_a_set_does_not_change_its_photos_answer(server):
    examples = [
        COIN,
        {"label": "coin", "box": NO_COIN, "scope": "self"},
        {"label": "coin", "box": [80, 39, 120, 74], "scope": "similar"},
        {"label": "coin", "box": OTHER_COIN, "negative": True},
    ]
    put(server, "own", COINS, examples)
    drawn = server.detect(COINS, examples=examples)["detections"]
    assert server.detect(COINS, prompt_set="own")["detections"] == drawn
    assert server.detect(COINS, prompt_set="own", examples=examples)["detections"] == drawn
    assert not on(server.detect(saved(COINS, "BMP"), prompt_set="own"), NO_COIN)


def test_a_request_overrules_a_set(server):
    put(server, "overruled", COINS, [COIN, COIN | {"box": OTHER_COIN}])
    for mark, labels in [({"label": "coin", "negative": True}, []), ({"label": "medal"}, ["medal"])]:
        reply = server.detect(COINS, prompt_set="overruled", examples=[{"box": OTHER_COIN, **mark}])
        assert [each["label"] for each in on(reply, OTHER_COIN)] == labels


def test_a_request_overrules_a_sets_negative(server):
    put(server, "mistaken", COINS, [COIN, COIN | {"box": OTHER_COIN, "negative": True}])
    put(server, "sound", COINS, [COIN])
    right = [COIN | {"box": OTHER_COIN}]
    mistaken, sound = (server.detect(COINS, prompt_set=name, examples=right) for name in ("mistaken", "sound"))
    assert mistaken["detections"] == sound["detections"]


def test_a_complete_image_holds_only_its_examples(server):
    put(server, "complete", COINS, [COIN], complete=True)
    assert server.detect(COINS, prompt_set="complete")["detections"] == [COIN | {"score": 1}]


def test_a_sets_name_is_looked_for_beside_its_example(server):
    put(server, "named", COINS, [COIN | {"label": "cat"}], classes=["cat", "person"])
    assert server.detect(picture("chelsea"), prompt_set="named")["counts"] == {"cat": 1, "person": 0}
    server.http.put("/v1/prompt-sets/named", json={"classes": ["cat"]}).raise_for_status()
    assert server.detect(picture("chelsea"), prompt_set="named")["counts"] == {"cat": 1}


def test_twenty_thousand_examples_on_one_image_take_bounded_memory(cache_dir):
    detector, file = Detector(Settings(cache_dir=cache_dir, threads=1)), saved(COINS)
    image = detector.images.encode(file)
    examples = [
        StoredExample(id="", label="coin", box=[x, y, x + 40, y + 40], negative=y > 180, image_sha256=image.sha256)
        for x, y in itertools.product(range(0, 320, 2), range(0, 250, 2))
    ]
    tracemalloc.start()
    try:
        stored = SetKnowledge(ClassList.of(examples, embed(detector, image, examples, with_fits=True)))
        own, other = (
            detect(detector, DetectRequest(image=each, prompt_set="many"), stored)
            for each in (file, saved(COINS, "BMP"))
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert own.truncated and own.counts == {"coin": 10_000} and "coin" in other.counts
    assert peak < 400e6
