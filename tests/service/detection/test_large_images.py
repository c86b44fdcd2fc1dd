"""Tiny objects, crowds and regions, with the shipped weights."""

import numpy as np
import pytest
from harness import COIN, COIN_CENTRES, encoded, picture, saved
from PIL import Image

from lookalike.models.rescoring.traits import TRAITS
from lookalike.service.detection.classes import NO_CLASSES
from lookalike.service.detection.config import Checking, Counting
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.embeddings import NO_EMBEDDINGS
from lookalike.service.detection.example_checks import Suspect, check_examples
from lookalike.service.detection.short_counts import many_near_misses
from lookalike.service.schema.messages import Example

COINS = picture("coins")
PATCHES = [(30, 40), (300, 300), (790, 520)]
"""Where half-size copies of the coins lie on the large photo. The second is across the seams."""


def hits(reply, centres, within):
    """For each of `centres`, how many detections are centred on it."""
    boxes = np.array([detection["box"] for detection in reply["detections"]])
    return (np.abs((boxes[:, None, :2] + boxes[:, None, 2:]) / 2 - centres).max(-1) < within).sum(0)


@pytest.fixture(scope="module")
def large():
    """The file, an example on it, and the centres of its 72 coins, each about 23 pixels wide."""
    photo = picture("brick").resize((1000, 690)).point(lambda value: 40 + value // 4)
    for corner in PATCHES:
        photo.paste(COINS.reduce(2), corner)
    example = {"label": "coin", "box": (np.array(COIN["box"]) / 2 + PATCHES[0] * 2).tolist()}
    return saved(photo), example, np.concatenate([np.array(COIN_CENTRES) / 2 + corner for corner in PATCHES])


def test_tiny_objects_are_found_once_and_empty_tiles_give_nothing(server, large):
    file, example, centres = large
    reply = server.detect(file, examples=[example])
    found = hits(reply, centres, 5)
    assert found.max() == 1 and 68 <= found.sum() == reply["counts"]["coin"] and not reply["truncated"]


def test_a_prompt_set_of_tiny_objects_zooms_too(server, large):
    file, example, centres = large
    server.http.put("/v1/prompt-sets/tiny", json={"images": [{"image": encoded(file), "examples": [example]}]})
    assert hits(server.detect(file, prompt_set="tiny"), centres, 5).sum() >= 64


def test_a_set_of_larger_examples_zooms_in_on_a_blurred_crowd(server):
    server.http.put("/v1/prompt-sets/nearer", json={"images": [{"image": encoded(COINS), "examples": [COIN]}]})
    crowd = Image.fromarray(np.tile(np.asarray(COINS.resize((230, 182))), (6, 6)))
    reply = server.detect(crowd, prompt_set="nearer", region=[0, 0, 230, 182])
    assert (hits(reply, 0.6 * np.array(COIN_CENTRES), 5) == 1).sum() >= 18


def test_a_set_finds_a_crowd_that_the_whole_view_hides(server):
    server.http.put("/v1/prompt-sets/far", json={"images": [{"image": encoded(COINS), "examples": [COIN]}]})
    crowd = Image.fromarray(np.tile(np.asarray(COINS.resize((230, 182))), (17, 17)))
    reply = server.detect(crowd, prompt_set="far", region=[0, 0, 230, 182])
    assert (hits(reply, 0.6 * np.array(COIN_CENTRES), 5) == 1).sum() >= 18
    assert server.detect(picture("brick").resize(crowd.size), prompt_set="far")["detections"] == []


def test_a_region_keeps_the_objects_centred_in_it_though_the_example_is_outside(server, large):
    file, example, centres = large
    reply = server.detect(file, examples=[example], region=[730, 470, 1000, 690])
    found = hits(reply, centres[48:], 5)
    assert found.max() == 1 and 22 <= found.sum() == len(reply["detections"])


def test_a_region_outside_the_image_is_refused(server):
    body = {"image": encoded(COINS), "examples": [COIN], "region": [400, 0, 500, 100]}
    reply = server.http.post("/v1/detect", json=body)
    assert reply.status_code == 422 and reply.json()["detail"].startswith("region: [400.0, 0.0, 500.0, 100.0] lies out")


def test_more_objects_than_queries_are_counted(server):
    crowd = Image.fromarray(np.tile(np.asarray(COINS)[15:, 10:], (4, 4)))
    centres = [(x - 10 + 374 * i, y - 15 + 288 * j) for x, y in COIN_CENTRES for i in range(4) for j in range(4)]
    reply = server.detect(crowd, examples=[{"label": "coin", "box": [121, 13, 169, 59]}])
    found = hits(reply, centres, 10)
    assert found.max() == 1 and 0.95 * 384 <= found.sum() == reply["counts"]["coin"] and not reply["truncated"]


def coin_grid(pixels, count):
    """With a box round one of its coins."""
    coin = np.asarray(COINS.crop((128, 24, 182, 78)).resize((pixels, pixels)))
    return Image.fromarray(np.tile(coin, (count, count))), [{"box": [pixels + 0.5] * 2 + [2 * pixels - 0.5] * 2}]


def test_a_crowd_that_is_a_blur_in_the_whole_view_is_counted(server):
    crowd, examples = coin_grid(12, 40)
    reply = server.detect(crowd, examples=examples, region=[0, 0, 96, 96])
    assert 62 <= reply["counts"]["object"] <= 64 and not reply["truncated"]


def test_a_crowd_that_the_closest_zoom_does_not_thin_out_is_reported(server):
    crowd, examples = coin_grid(7, 64)
    reply = server.detect(crowd, examples=examples, region=[0, 0, 49, 49])
    assert reply["truncated"] and "crowded" in reply["warnings"][0]


def test_a_tiny_box_on_nothing_is_no_crowd(server):
    reply = server.detect(Image.new("RGB", (448, 448), "white"), examples=[{"box": [100, 100, 105, 105]}])
    assert not reply["truncated"] and "misses its own object" in reply["warnings"][0]


def test_a_box_that_is_the_whole_image_is_not_told_to_be_tighter():
    row = NO_EMBEDDINGS._replace(traits_NR=np.ones((1, TRAITS)), boxes_N4=np.array([[0, 0, 1, 1.0]]))
    suspect = Suspect("examples[0]", Example(box=[0.0, 0.0, 448.0, 448.0]), row, own_score=0)
    (warning,) = check_examples(Checking(), [suspect], NO_CLASSES)
    assert "wider picture" in warning and "tightly" not in warning


def test_boxes_come_back_as_loose_as_the_examples_were_drawn(server):
    found = [detection["box"] for detection in server.detect(COINS, examples=[COIN])["detections"]]
    widths = {}
    for margin in (0, 4):
        examples = [{"box": np.add(box, [-margin, -margin, margin, margin]).tolist()} for box in found[::2]]
        body = {"images": [{"image": encoded(COINS), "examples": examples}]}
        server.http.put("/v1/prompt-sets/margins", json=body).raise_for_status()
        detections = server.detect(COINS.transpose(Image.Transpose.FLIP_LEFT_RIGHT), prompt_set="margins")["detections"]
        widths[margin] = np.median([detection["box"][2] - detection["box"][0] for detection in detections])
    assert 5 < widths[4] - widths[0] < 10


def test_tiny_examples_warn_that_the_count_may_be_low(server):
    warnings = server.detect(COINS.reduce(4), examples=[{"label": "coin", "box": [33, 7, 45, 19]}])["warnings"]
    assert any("may be too low: objects of under 15 pixels" in each for each in warnings)
    assert not server.detect(COINS, examples=[COIN])["warnings"]


@pytest.mark.parametrize(("counted", "near", "warned"), [(10, 15, True), (10, 14, False), (9, 50, False)])
def test_a_count_with_many_near_misses_gets_a_warning(counted, near, warned):
    scores = np.repeat([0.6, 0.2, 0.1, 0.2], [counted, near, 50, 50])
    labels = np.array(["bolt"] * (len(scores) - 50) + ["nut"] * 50, object)
    found = Detections(np.zeros((len(scores), 4)), scores, labels)
    warnings = many_near_misses(Counting(), found, np.full(len(scores), 0.3))
    assert ["bolt" in each for each in warnings] == [True] * warned
