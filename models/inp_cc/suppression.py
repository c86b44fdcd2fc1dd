"""Suppression of pairs that repeat a better one. Boxes are [N, 2, 4]: a person's and an object's xyxy."""

import numpy as np

from lookalike.models.overlap import iou

DUPLICATE_IOU = 0.5


def pair_overlap(a_N24: np.ndarray, b_M24: np.ndarray) -> np.ndarray:
    """[N, M]: the lesser of the two IoUs."""
    return np.minimum(iou(a_N24[:, 0], b_M24[:, 0]), iou(a_N24[:, 1], b_M24[:, 1]))


def survivors(clash_NN: np.ndarray, scores_N: np.ndarray) -> np.ndarray:
    """[N]: those that greedy suppression keeps."""
    kept_N, beaten_N = np.zeros(len(scores_N), bool), np.zeros(len(scores_N), bool)
    for row in np.argsort(-scores_N, stable=True):
        if not beaten_N[row]:
            kept_N[row] = True
            beaten_N |= clash_NN[row]
    return kept_N


def distinct_pairs(boxes_N24: np.ndarray, scores_N: np.ndarray) -> np.ndarray:
    """[N]: those of which no better pair repeats both boxes. Pairs are many, but they share a few boxes."""
    (people_U4, person_N), (objects_V4, object_N) = (
        np.unique(boxes_N4, axis=0, return_inverse=True) for boxes_N4 in boxes_N24.swapaxes(0, 1)
    )
    same_UU, same_VV = (iou(boxes, boxes) > DUPLICATE_IOU for boxes in (people_U4, objects_V4))
    kept_N, beaten_UV = np.zeros(len(scores_N), bool), np.zeros((len(people_U4), len(objects_V4)), bool)
    for row in np.argsort(-scores_N, stable=True):
        if not beaten_UV[person_N[row], object_N[row]]:
            kept_N[row] = True
            beaten_UV[same_UU[person_N[row]]] |= same_VV[object_N[row]]
    return kept_N


def distinct_on_either_side(boxes_N24: np.ndarray, scores_N: np.ndarray) -> np.ndarray:
    """[N]: the authors' rule. People and objects are suppressed apart, and a pair stays if either box does."""
    people_N, objects_N = (survivors(iou(b, b) > DUPLICATE_IOU, scores_N) for b in boxes_N24.swapaxes(0, 1))
    return people_N | objects_N
