"""A correction moves the boxes that look like it, and leaves the others. No test relies on a mistake of the head."""

import numpy as np
import pytest
from discs import discs, put_images, scores_on

from lookalike.models.corrections.cues import Evidence
from lookalike.models.corrections.rule import Corrector
from lookalike.models.corrections.scene import Scene
from lookalike.models.rescoring.traits import SKETCH, SKETCH_SIDE, TRAITS, Descriptors
from lookalike.service.detection.embeddings import unit

SCENE, BOXES = discs("plain", "ringed")
BOTH = [{"label": "disc", "box": BOXES[kind][0]} for kind in ("plain", "ringed")]
NOT_RINGED = {"label": "disc", "box": BOXES["ringed"][1], "negative": True}


def calls(server):
    stages = ("features", "detect", "crops")
    return np.array([server.metric("lookalike_batch_size_count", stage=stage) for stage in stages])


def two_kinds(logits, shared=1, texture=0):
    """Twelve boxes in a row, of two kinds in turn, with these two logits. `shared` makes the kinds more alike."""
    rng = np.random.default_rng(0)
    appearance = unit(np.tile(rng.normal(size=(2, 64)), (6, 1)) + 0.2 * rng.normal(size=(12, 64)) + shared)
    boxes = np.array([[x, 0.4, x + 0.06, 0.5] for x in np.arange(12) / 12], np.float32)
    order = np.argsort(-np.tile(logits, 6), stable=True)
    descriptors = Descriptors(appearance, np.zeros((12, TRAITS), np.float32))
    descriptors.traits_NR[:, SKETCH] = texture * unit(rng.normal(size=(12, SKETCH_SIDE**2)))
    return Scene(boxes[order], np.tile(logits, 6)[order], descriptors.select(order)), descriptors.select(order)


@pytest.mark.parametrize(("negative", "logits"), [(True, [1.5, 1.0]), (False, [1.5, -1.0])])
def test_a_correction_takes_its_kind_across_the_threshold_and_not_the_other(negative, logits):
    scene, descriptors = two_kinds(logits)
    rows, second = np.array([0, 6]), np.array([False, True])
    evidence = Evidence(descriptors.select(rows), scene.boxes_N4[rows], second & negative, np.ones(2, bool), second)
    shifts = Corrector.load().shifts(scene, evidence)
    assert (scene.logits_N + shifts > 0).tolist() == [True] * 6 + [not negative] * 6
    assert ((shifts <= 0) if negative else (shifts >= 0)).all()


@pytest.mark.parametrize("here", [True, False])
def test_with_a_name_a_lone_negative_spares_a_surer_kind_that_is_much_like_it(here):
    scene, descriptors = two_kinds([1.0, 0.3], shared=4, texture=1)
    evidence = Evidence(descriptors.select([6]), scene.boxes_N4[[6]], *np.array([[True], [here], [True]]))
    logits = scene.logits_N + Corrector.load().shifts(scene, evidence)
    assert (logits[:6] > 0.5).all() and (logits[6:] < 0.3).all()


@pytest.mark.parametrize("label", ["disc", "anything else"])
def test_a_negative_removes_its_kind_only(server, label):
    reply = server.detect(SCENE, examples=[BOTH[0], NOT_RINGED | {"label": label}])
    assert scores_on(reply, BOXES["plain"]).all() and reply["counts"] == {"disc": 12}


def test_a_positive_correction_adds_its_kind_and_moves_no_box(server):
    before = server.detect(SCENE, examples=BOTH[:1], threshold=0)
    after = server.detect(SCENE, examples=[BOTH[0], BOTH[1] | {"scope": "similar"}], threshold=0)
    assert (scores_on(after, BOXES["ringed"]) >= np.maximum(scores_on(before, BOXES["ringed"]), 0.3)).all()
    old_boxes = [each["box"] for each in before["detections"]]
    assert [each["box"] for each in after["detections"] if each["box"] not in old_boxes] == [BOTH[1]["box"]]


def test_a_correction_on_a_known_photo_needs_no_pass_and_any_order_will_do(server):
    examples = [BOTH[0], {"label": "ring", "box": BOXES["ringed"][0]}]
    server.detect(SCENE, examples=examples)
    examples += [NOT_RINGED, {"label": "disc", "box": BOXES["plain"][3], "scope": "similar"}]
    before, reply = calls(server), server.detect(SCENE, examples=examples)
    assert (calls(server) == before).all()
    assert server.detect(SCENE, examples=examples[::-1]) == reply


def test_a_plain_request_describes_no_crop(server):
    before = calls(server)
    server.detect(SCENE, examples=[BOTH[0] | {"label": "plain"}])
    assert calls(server)[2] == before[2]


def test_a_correction_reaches_across_tiles(server):
    scene, boxes = discs("plain", "ringed", columns=16, rows=8, scale=0.5)
    examples = [{"box": boxes["plain"][0]}, {"box": boxes["ringed"][0], "negative": True}]
    before = calls(server)
    server.detect(scene, examples=examples[:1])
    first, reply = calls(server), server.detect(scene, examples=examples)
    assert first[0] - before[0] > 1 and (calls(server) == first).all()
    assert np.count_nonzero(scores_on(reply, boxes["plain"])) >= 60 and not scores_on(reply, boxes["ringed"]).any()


def test_stored_corrections_carry_over_to_another_photo(server):
    other, boxes = discs("plain", "ringed", seed=1)

    def scores(*corrections):
        put_images(server, "carried", (SCENE, [BOTH[0], *corrections]))
        reply = server.detect(other, prompt_set="carried", threshold=0)
        return np.array([scores_on(reply, each) for each in boxes.values()])

    before, ruled_out, added = scores(), scores(NOT_RINGED), scores(BOTH[1] | {"scope": "similar"})
    assert (ruled_out[0] >= 0.3)[before[0] >= 0.3].all() and (ruled_out[1] < np.minimum(before[1], 0.3)).all()
    assert (added >= before - 1e-6).all() and (added[1] >= 0.3)[before[1] >= 0.03].all()
