"""The one type for found objects, and what is done to them before they are returned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Detections(NamedTuple):
    """Aligned arrays."""

    boxes_N4: np.ndarray
    """Normalised (x1, y1, x2, y2), inside the image."""
    scores_N: np.ndarray
    labels_N: np.ndarray
    """Of Python strings."""

    @staticmethod
    def merge(parts: Sequence["Detections"]) -> "Detections":
        """Best first."""
        empty = Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, object))
        merged = Detections(*map(np.concatenate, zip(empty, *parts, strict=True)))
        return merged.select(np.argsort(-merged.scores_N, kind="stable"))

    def select(self, which: np.ndarray | slice) -> "Detections":
        return Detections(*(array[which] for array in self))


def intersections(a_N4: np.ndarray, b_M4: np.ndarray) -> np.ndarray:
    """[N, M] areas."""
    a, b = a_N4.T[:, :, None], b_M4.T[:, None]
    width, height = (np.minimum(a[far], b[far]) - np.maximum(a[near], b[near]) for near, far in ((0, 2), (1, 3)))
    return np.maximum(width, 0) * np.maximum(height, 0)


def areas(boxes_N4: np.ndarray) -> np.ndarray:
    return (boxes_N4[:, 2:] - boxes_N4[:, :2]).prod(1)


def iou(a_N4: np.ndarray, b_M4: np.ndarray) -> np.ndarray:
    shared_NM = intersections(a_N4, b_M4)
    return shared_NM / (areas(a_N4)[:, None] + areas(b_M4) - shared_NM)


def suppress_duplicates(found: Detections, max_iou: float) -> Detections:
    """Drop each box that overlaps a better, kept box of its label by more than `max_iou`. `found` is best first."""
    _, class_N = np.unique(found.labels_N, return_inverse=True)
    clash_NN = np.triu((iou(found.boxes_N4, found.boxes_N4) > max_iou) & (class_N[:, None] == class_N), 1)
    keep_N = np.ones(len(class_N), bool)
    for index in np.flatnonzero(clash_NN.any(1)):
        if keep_N[index]:
            keep_N &= ~clash_NN[index]
    return found.select(keep_N)
