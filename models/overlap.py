"""Overlap of (x1, y1, x2, y2) boxes in arrays."""

import numpy as np


def areas(boxes_N4: np.ndarray) -> np.ndarray:
    return (boxes_N4[:, 2:] - boxes_N4[:, :2]).prod(1)


def intersections(a_N4: np.ndarray, b_M4: np.ndarray) -> np.ndarray:
    """[N, M] areas."""
    a, b = a_N4.T.copy()[:, :, None], b_M4.T.copy()[:, None]
    width, height = (np.minimum(a[far], b[far]) - np.maximum(a[near], b[near]) for near, far in ((0, 2), (1, 3)))
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a_N4: np.ndarray, b_M4: np.ndarray) -> np.ndarray:
    """[N, M]. Each box of `a_N4` must have an area."""
    shared_NM = intersections(a_N4, b_M4)
    return shared_NM / (areas(a_N4)[:, None] + areas(b_M4) - shared_NM)
