"""From a view's features and boxes to logits.

The published decoder weighs every cell of the view for each box. Here a box gets the cells round it, and a sparse grid
that stands for the rest, so that a small box costs a fraction.

Suffixes: B boxes, N cells that are attended to, K alternative masks.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lookalike.models.towers.sam_sizes import CELL_LOGITS, CELLS
from lookalike.service.backends.sam import SamEngine, SamFeatures

NEAR_CELLS = 2
"""So many beyond the mask's reach are all attended to."""
FAR_STEP = 4
"""Further out, one cell stands for a square of this side."""
BATCH_CELLS = 4096
PADDING_BIAS = -1e4
STABLE_LOGIT, STABLE_SHARE = 0.05, 0.98
"""The published rule: the first mask is used unless moving its threshold changes its area."""

_GRID = np.arange(CELLS**2).reshape(CELLS, CELLS)
_CENTRES = (np.stack(np.divmod(_GRID.ravel(), CELLS)[::-1], 1, dtype=np.float32) + 0.5) / CELLS
_SQUARE_OF = (_GRID // CELLS // FAR_STEP * CELLS + _GRID % CELLS // FAR_STEP).ravel()


class Logits(NamedTuple):
    values_HW: np.ndarray
    window_4: np.ndarray
    """What they cover, as fractions of the view."""


def decode(
    engine: SamEngine, features: SamFeatures, boxes_B4: np.ndarray, reaches_B4: np.ndarray
) -> Iterator[tuple[int, Logits]]:
    """Each box's index and logits, in any order. Boxes and reaches are fractions of the view."""
    corners = np.floor(reaches_B4[:, :2] * CELLS) - NEAR_CELLS, np.ceil(reaches_B4[:, 2:] * CELLS) + NEAR_CELLS
    windows_B4 = np.concatenate(corners, 1).clip(0, CELLS).astype(int)
    areas_B = (windows_B4[:, 2:] - windows_B4[:, :2]).prod(1)
    left = np.argsort(-areas_B)
    while len(left):
        most = areas_B[left[0]]
        batch, left = np.split(left, [max(BATCH_CELLS // (most + (CELLS // FAR_STEP) ** 2), 1)])
        cells_BN, bias_BN = _padded([_attended(window_4) for window_4 in windows_B4[batch]])
        logits, ious_BK = engine.decode(features, boxes_B4[batch], cells_BN, _CENTRES[cells_BN], bias_BN, most)
        for index, own, ious_K in zip(batch.tolist(), logits, ious_BK, strict=True):
            yield index, _chosen(own[: areas_B[index] * CELL_LOGITS**2], ious_K, windows_B4[index])


def _attended(window_4: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The window's cells and then the far ones, and the log of how many each stands for."""
    x1, y1, x2, y2 = window_4
    near = _GRID[y1:y2, x1:x2].ravel()
    far = np.delete(_GRID, near)
    counts = np.bincount(_SQUARE_OF[far])
    counts = counts[counts > 0]
    middles = far[np.argsort(_SQUARE_OF[far], kind="stable")][counts.cumsum() - counts + counts * 3 // 8]
    return np.concatenate([near, middles]), np.concatenate([np.zeros(len(near)), np.log(counts)])


def _padded(rows: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    shape = len(rows), max(len(cells) for cells, _ in rows)
    cells_BN, bias_BN = np.zeros(shape, int), np.full(shape, PADDING_BIAS, np.float32)
    for row, (cells, bias) in enumerate(rows):
        cells_BN[row, : len(cells)], bias_BN[row, : len(cells)] = cells, bias
    return cells_BN, bias_BN


def _chosen(logits_LK: np.ndarray, ious_K: np.ndarray, window_4: np.ndarray) -> Logits:
    is_stable = (logits_LK[:, 0] > STABLE_LOGIT).sum() >= STABLE_SHARE * (logits_LK[:, 0] > -STABLE_LOGIT).sum() > 0
    columns, rows = window_4[2:] - window_4[:2]
    nested = logits_LK[:, 0 if is_stable else 1 + ious_K[1:].argmax()].reshape(rows, columns, 2, 2, 2, 2)
    return Logits(nested.transpose(0, 2, 4, 1, 3, 5).reshape(rows * CELL_LOGITS, -1), window_4 / CELLS)
