"""Overlap of (x1, y1, x2, y2) boxes in arrays."""

from collections.abc import Iterator

import numpy as np

PAIRS_AT_ONCE = 2_000_000


def areas(boxes_N4: np.ndarray) -> np.ndarray:
    return (boxes_N4[:, 2:] - boxes_N4[:, :2]).prod(1)


def intersections(a_N4: np.ndarray, b_M4: np.ndarray) -> np.ndarray:
    """[N, M] areas."""
    a, b = a_N4.T.copy()[:, :, None], b_M4.T.copy()[:, None]
    width, height = (np.minimum(a[far], b[far]) - np.maximum(a[near], b[near]) for near, far in ((0, 2), (1, 3)))
    return np.maximum(width, 0) * np.maximum(height, 0)


def paired_intersections(a_N4: np.ndarray, b_N4: np.ndarray) -> np.ndarray:
    """[N] areas."""
    return (np.minimum(a_N4[:, 2:], b_N4[:, 2:]) - np.maximum(a_N4[:, :2], b_N4[:, :2])).clip(0).prod(1)


def iou(a_N4: np.ndarray, b_M4: np.ndarray) -> np.ndarray:
    """[N, M]. Each box of `a_N4` must have an area."""
    shared_NM = intersections(a_N4, b_M4)
    return shared_NM / (areas(a_N4)[:, None] + areas(b_M4) - shared_NM)


def overlapping(a_N4: np.ndarray, b_M4: np.ndarray, least_iou: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `a_N4`, ascending, and of `b_M4` for each pair whose IoU is above `least_iou`."""
    pairs = [np.zeros((2, 0), int)]
    for rows, columns, iou_NM in _blocks(a_N4, b_M4):
        row_P, column_P = np.nonzero(iou_NM > least_iou)
        pairs.append(np.stack([rows[row_P], columns[column_P]]))
    a_P, b_P = np.concatenate(pairs, 1)
    order = np.lexsort((b_P, a_P))
    return a_P[order], b_P[order]


def best_iou(a_N4: np.ndarray, b_M4: np.ndarray) -> np.ndarray:
    """[N]: the highest with any of `b_M4`, or 0."""
    best_N = np.zeros(len(a_N4))
    for rows, _, iou_NM in _blocks(a_N4, b_M4):
        best_N[rows] = iou_NM.max(1, initial=0)
    return best_N


def _blocks(a_N4: np.ndarray, b_M4: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The IoUs in bounded memory: of a band of `a_N4` at a time, with the boxes of `b_M4` that reach into it."""
    order, step = np.argsort(a_N4[:, 1]), min(256, max(1, PAIRS_AT_ONCE // max(1, len(b_M4))))
    for start in range(0, len(order), step):
        band_N4 = a_N4[rows := order[start : start + step]]
        columns = np.flatnonzero((b_M4[:, 3] > band_N4[0, 1]) & (b_M4[:, 1] < band_N4[:, 3].max()))
        yield rows, columns, iou(band_N4, b_M4[columns])
