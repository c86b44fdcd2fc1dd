"""Suppression of pairs that repeat a better one. Boxes are [N, 2, 4]: a person's and an object's xyxy."""

import numpy as np

from lookalike.models.rescoring.overlap import iou

DUPLICATE_IOU = 0.5


def pair_overlap(a_N24: np.ndarray, b_M24: np.ndarray) -> np.ndarray:
    """[N, M]: the lesser of the two IoUs."""
    return np.minimum(iou(a_N24[:, 0], b_M24[:, 0]), iou(a_N24[:, 1], b_M24[:, 1]))


def survivors(clash_NN: np.ndarray, scores_NC: np.ndarray) -> np.ndarray:
    """[N, C]: greedy suppression, in each column by itself."""
    columns_C, kept_NC = np.arange(scores_NC.shape[1]), np.zeros(scores_NC.shape, bool)
    beaten_CN = np.zeros(scores_NC.shape[::-1], bool)
    for row_C in np.argsort(-scores_NC, axis=0, stable=True):
        kept_NC[row_C, columns_C] = kept_C = ~beaten_CN[columns_C, row_C]
        beaten_CN |= clash_NN[row_C] & kept_C[:, None]
    return kept_NC


def distinct_pairs(boxes_N24: np.ndarray, scores_NC: np.ndarray) -> np.ndarray:
    """[N, C]: those of which a better pair does not repeat both boxes."""
    return survivors(pair_overlap(boxes_N24, boxes_N24) > DUPLICATE_IOU, scores_NC)


def distinct_on_either_side(boxes_N24: np.ndarray, scores_NC: np.ndarray) -> np.ndarray:
    """[N, C]: the authors' rule. People and objects are suppressed apart, and a pair stays if either box does."""
    people_NC, objects_NC = (survivors(iou(b, b) > DUPLICATE_IOU, scores_NC) for b in boxes_N24.swapaxes(0, 1))
    return people_NC | objects_NC
