"""Clicks, warnings about examples, and suggested thresholds, on real photographs."""

import numpy as np
import pytest
from harness import COIN, COIN_CENTRES, coins_hit, picture, saved
from PIL import Image, ImageOps
from transports import Grpc, Refused, Rest

from lookalike.models.overlap import iou
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.example_checks import MAX_WARNINGS
from lookalike.service.detection.marks import Marks
from lookalike.service.prompt_sets import suggestions
from lookalike.service.schema.messages import StoredExample

COINS, COFFEE = saved(picture("coins")), saved(picture("coffee"))
CHELSEA = saved(picture("chelsea"), "JPEG")
THREE_COINS = [COIN, COIN | {"box": [315, 156, 380, 218]}, COIN | {"box": [191, 30, 240, 73]}]
BETWEEN_COINS = {"label": "coin", "box": [60, 78, 200, 100]}
EYES = [{"label": "eye", "box": [135, 85, 208, 146]}, {"label": "eye", "box": [293, 110, 345, 160]}]


def overlap(a, b):
    return iou(np.array([a], float), np.array([b], float))[0, 0]


def test_a_click_does_what_drawing_its_box_does(server):
    clicked = server.detect(COINS, clicks=[{"label": "coin", "point": [150, 55]}])
    (box,) = clicked["click_boxes"]
    assert overlap(box, COIN["box"]) > 0.7 and coins_hit(clicked["detections"]) == [1] * 24
    assert clicked | {"click_boxes": []} == server.detect(COINS, examples=[{"label": "coin", "box": box}])


def test_clicks_keep_their_order_and_do_not_sway_each_other(server):
    clicks = [{"point": COIN_CENTRES[17]}, {"point": COIN_CENTRES[2], "negative": True}]
    both = server.detect(COINS, clicks=clicks)["click_boxes"]
    assert both[::-1] == server.detect(COINS, clicks=clicks[::-1])["click_boxes"]
    assert both[:1] == server.detect(COINS, clicks=clicks[:1])["click_boxes"]
    stored = Rest(server).put("clicked", (COINS, {"examples": [COIN], "clicks": clicks}))["examples"]
    assert [(each["box"], each["negative"]) for each in stored[1:]] == [(both[0], False), (both[1], True)]


def test_a_click_finds_a_large_object(server):
    (box,) = server.detect(COFFEE, clicks=[{"point": [290, 160]}])["click_boxes"]
    assert overlap(box, [170, 18, 410, 305]) > 0.7


def test_a_click_finds_a_small_object_in_a_12_megapixel_photo(server):
    photo = picture("coins").resize((1, 1)).resize((4000, 3000))
    photo.paste(picture("coins"), (3600, 100))
    made = Rest(server).put("small", (saved(photo, "JPEG"), {"clicks": [{"point": [3755, 151]}]}))
    assert overlap(np.subtract(made["examples"][0]["box"], [3600, 100] * 2), COIN["box"]) > 0.7


def test_a_click_on_nothing_is_not_taken_quietly(server):
    try:
        said = Rest(server).detect(saved(Image.new("L", (64, 64), 200)), clicks=[{"point": [30, 30]}])["warnings"]
    except Refused as refusal:
        said = [str(refusal)]
    assert "clicks[0]" in said[0]


def test_an_example_on_blank_background_gets_a_warning(server):
    examples = [*THREE_COINS, BETWEEN_COINS]
    for fields in ({}, {"threshold": 0}):
        (warning,) = server.detect(COINS, examples=examples, **fields)["warnings"]
        assert warning.startswith("examples[3] ('coin') misses its own object")
    for api in (Rest(server), Grpc(server)):
        (warning,) = api.put("blank", (COINS, examples))["warnings"]
        assert warning.startswith("images[0].examples[3] ('coin') misses its own object")
        assert api.get("blank")["warnings"] == []
    assert server.detect(COINS, examples=[*THREE_COINS, BETWEEN_COINS | {"negative": True}])["warnings"] == []


@pytest.mark.parametrize("fields", [{}, {"threshold": 1}, {"max_detections": 1}, {"region": [0, 230, 384, 303]}])
def test_a_good_example_is_not_blamed_for_what_the_request_hides(server, fields):
    assert not [
        each for each in server.detect(COINS, examples=THREE_COINS, **fields)["warnings"] if "examples[" in each
    ]


def test_an_example_with_the_wrong_label_gets_a_warning_that_names_the_right_one(server):
    api, stray = Rest(server), COIN | {"label": "eye"}
    assert api.put("swapped", (CHELSEA, EYES), (COINS, THREE_COINS[1:]))["warnings"] == []
    expected = "examples[0] ('eye') disagrees with its class: it looks more like the examples of 'coin'"
    assert server.detect(COINS, examples=[stray], prompt_set="swapped")["warnings"] == [expected]
    assert api.add("swapped", (COINS, [stray]))["warnings"] == [f"images[0].{expected}"]


def test_warnings_are_capped_and_counted(server):
    warnings = Rest(server).put("many", (COINS, THREE_COINS * 30 + [BETWEEN_COINS] * 25))["warnings"]
    assert warnings[MAX_WARNINGS:] == ["and 5 more warnings of this kind"]


def test_the_checks_cost_a_detection_no_network_call(server):
    def calls():
        return [server.metric("lookalike_batch_size_count", stage=stage) for stage in ("features", "prompts", "detect")]

    server.detect(COINS, examples=[COIN])
    before = calls()
    server.detect(COINS, examples=[*THREE_COINS[1:], BETWEEN_COINS])
    assert np.subtract(calls(), before).tolist() == [0, 1, 1]


def test_a_suggested_threshold_keeps_the_objects_that_were_not_boxed(server):
    mirrored = [
        COIN | {"box": [384 - each["box"][2], each["box"][1], 384 - each["box"][0], each["box"][3]]}
        for each in THREE_COINS
    ]
    api = Rest(server)
    made = api.put(
        "suggested", (COINS, THREE_COINS), (saved(ImageOps.mirror(picture("coins"))), mirrored), (CHELSEA, EYES)
    )
    suggested = api.suggest("suggested")
    assert suggested == Grpc(server).suggest("suggested") and api.get("suggested") == made
    assert list(suggested["thresholds"]) == ["coin"] and 0.3 < suggested["thresholds"]["coin"] <= 0.5
    (warning,) = suggested["warnings"]
    assert warning.startswith("'eye' has no suggestion: it needs examples on two images")
    api.put_thresholds("suggested", suggested["thresholds"])
    found = api.detect(COINS, prompt_set="suggested")["detections"]
    assert coins_hit([each for each in found if each["label"] == "coin"]) == [1] * 24


def test_suggestions_try_a_bounded_number_of_images_and_serve_a_rare_class():
    labels = [f"common {index % 10}" for index in range(1000)] + ["rare"] * 3
    examples = [
        StoredExample(id="", label=label, box=[0, 0, 9, 9], negative=False, image_sha256=f"{index:04}")
        for index, label in enumerate(labels)
    ]
    tried = suggestions.images_to_try(Marks.of(examples, Embeddings(*np.zeros((6, len(examples), 4)))))
    assert len(tried) == suggestions.MAX_IMAGES and {"1000", "1001", "1002"} <= tried.keys()
