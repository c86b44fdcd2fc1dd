"""Suppression of pairs that repeat a better one. Boxes are [N, 2, 4]: a person's and an object's xyxy."""

import numpy as np

from lookalike.models.overlap import iou

DUPLICATE_IOU, SHARED_IOU = 0.5, 0.4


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


def suppress_pairs(boxes_N24: np.ndarray, scores_N: np.ndarray) -> np.ndarray:
    """[N]: -1 for a repeat. Any other score is multiplied by its share of the best one with its person or its object.

    That is mostly a second guess at who does it, or with what. Two riders of one horse score alike, and so lose little.
    """
    kept_N, best_N = distinct_pairs(boxes_N24, scores_N), np.maximum(scores_N, 1e-30)
    for boxes_N4 in boxes_N24.swapaxes(0, 1):
        boxes_U4, row_N = np.unique(boxes_N4, axis=0, return_inverse=True)
        np.maximum.at(best_U := np.zeros(len(boxes_U4)), row_N[kept_N], scores_N[kept_N])
        best_N = np.maximum(best_N, ((iou(boxes_U4, boxes_U4) > SHARED_IOU) * best_U).max(1)[row_N])
    return np.where(kept_N, scores_N * (scores_N / best_N), -1)


def suppress_on_either_side(boxes_N24: np.ndarray, scores_N: np.ndarray) -> np.ndarray:
    """[N]: -1 by the authors' rule. People and objects are suppressed apart, and a pair stays if either box does."""
    people_N, objects_N = (survivors(iou(b, b) > DUPLICATE_IOU, scores_N) for b in boxes_N24.swapaxes(0, 1))
    return np.where(people_N | objects_N, scores_N, -1)
