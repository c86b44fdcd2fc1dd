"""Which pairs the vision-language tower is shown, and what it sees of each."""

import numpy as np

from lookalike.models.inp_cc.suppression import distinct_pairs
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.images import EncodedImage
from lookalike.service.interactions import config


def pairs_to_show(boxes_P24: np.ndarray, involved_P: np.ndarray, *, exact: bool) -> tuple[np.ndarray, bool]:
    """The rows of the likely pairs, best first, and whether a clear one was left out.

    `involved_P` is that each interacts, and has the object in question. With `exact`, the caller gave the boxes.
    """
    rows = np.flatnonzero(involved_P >= (0 if exact else config.LEAST_PAIR_SCORE))
    rows = rows if exact or not len(rows) else rows[distinct_pairs(boxes_P24[rows], involved_P[rows])]
    rows, clear = rows[np.argsort(-involved_P[rows], stable=True)], (involved_P[rows] >= config.CLEAR_PAIR_SCORE).sum()
    return rows[: np.clip(clear, config.FEW_PAIRS, config.MAX_PAIRS)], bool(clear > config.MAX_PAIRS)


def glance(detector: Detector, image: EncodedImage, boxes_P24: np.ndarray) -> np.ndarray:
    """[P, D], of unit length: the square round the person and the object. There must be a pair."""
    both_P4 = np.concatenate([boxes_P24[:, :, :2].min(1), boxes_P24[:, :, 2:].max(1)], 1)
    different_U4, row_P = np.unique(both_P4, axis=0, return_inverse=True)
    return detector.people_crops.describe(image, different_U4)[row_P]
