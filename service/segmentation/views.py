"""Which part of the image a box is seen in. It depends on that box alone."""

import math
from typing import NamedTuple

import numpy as np

from lookalike.models.towers.sam_sizes import PIXELS

CLEAR_PIXELS = 32
"""A box that is smaller than this in the network's input is seen closer, if the image has more to show."""
MAX_ZOOM = 8
TILE_STEP = 0.75
"""As a share of a tile's side, so that each box of up to a quarter of that lies whole in some tile."""
MARGIN_SHARE, MARGIN_PIXELS = 0.1, 2
"""A mask reaches only so far beyond its box."""


class View(NamedTuple):
    """In pixels of the image."""

    x1: int
    y1: int
    x2: int
    y2: int


def reach_of(box_4: np.ndarray, size_2: np.ndarray) -> np.ndarray:
    """The whole pixels that the box's mask may cover."""
    margin_2 = MARGIN_SHARE * (box_4[2:] - box_4[:2]) + MARGIN_PIXELS
    corners_22 = np.floor(box_4[:2] - margin_2), np.ceil(box_4[2:] + margin_2)
    return np.clip(corners_22, 0, size_2).ravel().astype(int)


def view_of(reach_4: np.ndarray, size_2: np.ndarray) -> View:
    """The whole image, or a tile of the widest grid that shows the box clearly."""
    sides_2, view_2, zoom = reach_4[2:] - reach_4[:2], size_2, 1
    while zoom < MAX_ZOOM and math.sqrt((sides_2 / view_2).prod()) * PIXELS < CLEAR_PIXELS:
        zoom *= 2
        side = int(size_2.max()) // zoom
        closer_2 = np.minimum(side, size_2)
        if side < TILE_STEP * PIXELS or ((sides_2 > (1 - TILE_STEP) * side - 2) & (closer_2 < size_2)).any():
            break
        view_2 = closer_2
    room_2 = size_2 - view_2
    step_2 = np.maximum(room_2 / np.maximum(np.ceil(room_2 / (TILE_STEP * view_2)), 1), 1)
    centred_2 = ((reach_4[:2] + reach_4[2:] - view_2) / 2).clip(0, room_2)
    corner_2 = np.round(np.round(centred_2 / step_2) * step_2).astype(int)
    return View(*corner_2.tolist(), *(corner_2 + view_2).tolist())
