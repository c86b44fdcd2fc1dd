"""Boxes as the user draws them. People box tightly or loosely, with a stem or without, and the network has one way.

A fit is how an example's box differs from the network's box for the same object: in width, height, x and y, each as a
share of the network's width or height.
"""

import numpy as np

from lookalike.models.overlap import iou

SAME_OBJECT_IOU = 0.4
USUAL_HABIT = np.array([0.05, 0.05, 0.01, 0.01])
"""How far one person's typical fit is from 0."""
USUAL_NOISE, NOISE_WEIGHT = np.array([0.1, 0.1, 0.05, 0.05]), 3
"""How far one fit is from that person's typical one, as assumed with the weight of so many examples."""


def measure(drawn_M4: np.ndarray, found_Q4: np.ndarray, scores_Q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each example's fit, and the score of the box that was found on it. Both are 0 where there is none."""
    iou_MQ = iou(drawn_M4, found_Q4)
    merit_MQ = iou_MQ * (iou_MQ > SAME_OBJECT_IOU) * scores_Q
    best_M = merit_MQ.argmax(1)
    (centre_M2, sides_M2), (found_centre_M2, found_sides_M2) = _split(drawn_M4), _split(found_Q4[best_M])
    found_sides_M2 = np.maximum(found_sides_M2, 1e-6)
    parts = [sides_M2 / found_sides_M2 - 1, (centre_M2 - found_centre_M2) / found_sides_M2]
    found_M = merit_MQ.any(1)
    return np.concatenate(parts, 1, dtype=np.float32) * found_M[:, None], scores_Q[best_M].astype(np.float32) * found_M


def habit(fits_N4: np.ndarray) -> np.ndarray:
    """[4]: the typical fit, shrunk towards 0 as far as the examples are few or disagree."""
    if not len(fits_N4):
        return np.zeros(4, np.float32)
    median_4, count = np.median(fits_N4, 0), len(fits_N4)
    squares_4 = ((fits_N4 - median_4) ** 2).sum(0)
    variance_4 = (squares_4 + NOISE_WEIGHT * USUAL_NOISE**2) / (count - 1 + NOISE_WEIGHT)
    return (median_4 * USUAL_HABIT**2 / (USUAL_HABIT**2 + variance_4 / count)).astype(np.float32)


def apply(boxes_N4: np.ndarray, habits_N4: np.ndarray) -> np.ndarray:
    centre_N2, sides_N2 = _split(boxes_N4)
    centre_N2, reach_N2 = centre_N2 + habits_N4[:, 2:] * sides_N2, (1 + habits_N4[:, :2]) * sides_N2 / 2
    return np.concatenate([centre_N2 - reach_N2, centre_N2 + reach_N2], 1).clip(0, 1)


def _split(boxes_N4: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (boxes_N4[:, :2] + boxes_N4[:, 2:]) / 2, boxes_N4[:, 2:] - boxes_N4[:, :2]
