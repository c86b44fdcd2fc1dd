"""What tells classes apart, and what a set learns from its complete images."""

import numpy as np
import pytest
from discs import discs, put_images, scores_on
from harness import running_server
from PIL import ImageDraw
from transports import Rest

from lookalike.service.detection.config import Validation
from lookalike.service.prompt_sets.validation import THRESHOLDS_T, choose_threshold


def examples_of(boxes, most=None):
    return [{"label": kind, "box": box} for kind, each in boxes.items() for box in each[:most]]


def assert_exactly(reply, boxes):
    assert reply["counts"] == {kind: len(each) for kind, each in boxes.items()}
    assert all(scores_on(reply, each, kind).all() for kind, each in boxes.items())


def test_classes_that_differ_only_in_size_are_told_apart(server):
    scene, boxes = discs("plain", "small")
    assert_exactly(server.detect(scene, examples=examples_of(boxes, 1)), boxes)


def test_a_set_tells_its_classes_apart_on_another_photo(server):
    (first, shown), (second, boxes) = (discs("plain", "ringed", "blue", seed=seed) for seed in (0, 1))
    put_images(server, "kinds", (first, examples_of(shown, 3)))
    assert_exactly(server.detect(second, prompt_set="kinds"), boxes)


def test_what_complete_images_leave_unboxed_is_not_found_elsewhere(server):
    *scenes, (last, boxes) = (discs("plain", "ringed", seed=seed, columns=4, rows=3) for seed in range(3))
    images = [(scene, examples_of({"plain": shown["plain"]})) for scene, shown in scenes]
    put_images(server, "incomplete", *images)
    put_images(server, "all boxed", *images, complete=True)
    put_images(server, "reversed", *[(scene, examples[::-1]) for scene, examples in images[::-1]], complete=True)
    assert_exactly(server.detect(last, prompt_set="all boxed"), {"plain": boxes["plain"]})
    before, after, backwards = (
        server.detect(last, prompt_set=name, threshold=0) for name in ("incomplete", "all boxed", "reversed")
    )
    assert scores_on(after, boxes["ringed"]).sum() < scores_on(before, boxes["ringed"]).sum() / 2
    assert after["detections"] == backwards["detections"]


def assert_a_learnt_threshold_is_used(server, last):
    """Only one disc of each image is boxed, so a high threshold makes the fewest mistakes."""
    scenes = [discs("plain", seed=seed, columns=4, rows=3) for seed in range(2)]
    images = [(scene, [{"label": "disc", "box": [0, 0, 20, 20]}, *examples_of(shown, 1)]) for scene, shown in scenes]
    put_images(server, "learnt", *images, complete=True)
    api, reply = Rest(server), server.detect(last, prompt_set="learnt")
    assert reply["thresholds"]["plain"] > 0.3 and reply["counts"]["plain"] == 0
    assert api.suggest("learnt")["thresholds"]["plain"] == reply["thresholds"]["plain"]
    api.put_thresholds("learnt", {"plain": 0.05})
    assert server.detect(last, prompt_set="learnt")["thresholds"]["plain"] == 0.05


def test_a_learnt_threshold_is_used_until_the_user_gives_one(server):
    last, shown = discs("plain", seed=2, columns=4, rows=3)
    # The boxed disc is always the first, so the set would be right to find that one.
    ImageDraw.Draw(last).rectangle(shown["plain"][0], last.getpixel((0, 0)))
    assert_a_learnt_threshold_is_used(server, last)


def test_with_the_full_backbone_a_learnt_threshold_keeps_out_a_whole_scene(tmp_path, cache_dir):
    with running_server(tmp_path, cache_dir, "--no-sparse-backbone") as server:
        assert_a_learnt_threshold_is_used(server, discs("plain", seed=2, columns=4, rows=3)[0])


@pytest.mark.parametrize(
    ("best_by_image", "expected"),
    [([0.12] * 4, 0.12), ([0.6] * 2, 0.6), ([0.31] * 4, None), ([0.1, 0.65], None), ([0.12], None)],
)
def test_a_threshold_is_learnt_only_if_it_wins_on_images_that_did_not_choose_it(best_by_image, expected):
    steps = np.arange(len(THRESHOLDS_T))
    mistakes = np.array([3 * np.abs(steps - THRESHOLDS_T.tolist().index(best)) for best in best_by_image])
    assert choose_threshold(mistakes, 0.3, Validation()) == expected


def test_a_mistake_or_two_do_not_swing_a_learnt_threshold_across_a_flat_stretch():
    steps = np.arange(len(THRESHOLDS_T))
    flat = np.tile(15 + 4 * (steps - 6).clip(0), (2, 1))
    low, high = (choose_threshold(flat - (steps // 3 == third), 0.3, Validation()) for third in (0, 1))
    assert abs(np.searchsorted(THRESHOLDS_T, low) - np.searchsorted(THRESHOLDS_T, high)) <= 1
