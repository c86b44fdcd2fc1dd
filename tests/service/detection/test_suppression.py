import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lookalike.models.overlap import iou
from lookalike.service.detection.config import Grouping, Suppression
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.grouping import share_passes
from lookalike.service.detection.merging import suppress
from lookalike.service.detection.rivals import settle_rivals


def test_a_duplicate_is_dropped_and_a_second_label_stays_below_its_threshold():
    boxes = np.array([[0, 0, 0.5, 0.2], [0, 0, 0.5, 0.21], [0, 0, 0.51, 0.2], [0.5, 0.5, 1, 1]], np.float32)
    found = Detections(boxes, np.array([0.99, 0.98, 0.97, 0.4]), np.array(["a", "a", "b", "a"], object))
    kept = settle_rivals(suppress(found, 0, Suppression()), np.array([0.3, 0.1, 0.3]), Suppression())
    assert kept.labels_N.tolist() == ["a", "a", "b"] and kept.scores_N[:2].tolist() == [0.99, 0.4]
    assert 0.05 < kept.scores_N[2] < 0.1


def test_a_label_that_does_not_count_takes_no_object_from_one_that_does():
    found = Detections(np.array([[0, 0, 0.5, 0.5]] * 2), np.array([0.6, 0.5]), np.array(["a", "b"], object))
    kept = settle_rivals(found, np.array([0.7, 0.3]), Suppression())
    assert (kept.labels_N[0], kept.scores_N[0]) == ("b", 0.5)


@given(st.integers(0, 999), st.floats(0, 1))
def test_no_duplicate_survives_and_a_threshold_only_removes(seed, threshold):
    rng = np.random.default_rng(seed)
    boxes = np.array([0.2, 0.2, 0.6, 0.6]) + rng.uniform(-0.08, 0.08, (40, 4))
    found = Detections(boxes, rng.random(40), rng.choice(np.array(["a", "b"], object), 40))
    everything, some = (suppress(found, least, Suppression()) for least in (0, threshold))
    assert some.scores_N.tolist() == [score for score in everything.scores_N if score >= threshold]
    same_label = everything.labels_N[:, None] == everything.labels_N
    assert np.triu(iou(everything.boxes_N4, everything.boxes_N4) * same_label, 1).max() <= Suppression().duplicate_iou


def test_look_alikes_share_a_pass_and_only_the_least_sure_stored_classes_are_pooled():
    appearance = np.eye(7)
    appearance[1] += appearance[0]
    plan = share_passes(appearance, np.array([np.inf, 0, np.inf, 1, 5, -1, 4]), Grouping())
    assert [indices.tolist() for indices in plan] == [[0, 1], [2], [4], [6], [3, 5]]
