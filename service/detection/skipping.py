"""Which tiles of a large image are worth a pass: a look at half the scale costs a quarter, and shows the empty ones."""

from collections.abc import Iterable, Sequence

import numpy as np

from lookalike.service.detection.config import Skipping
from lookalike.service.detection.head import HeadOutput
from lookalike.service.detection.tiles import Tile, Zoom, centres_inside

COARSE_LEVELS = 2


def coarser(zoom: Zoom) -> Zoom:
    return Zoom(zoom.level - COARSE_LEVELS, zoom.overlap_pixels // 2)


def mostly_empty(hints: Sequence[np.ndarray], rules: Skipping) -> bool:
    """`hints` has the boxes of each probe."""
    return sum(not len(boxes_N4) for boxes_N4 in hints) >= rules.least_empty_share * len(hints)


def occupied(tiles: Sequence[Tile], coarse: Iterable[HeadOutput], sure_N4: np.ndarray, rules: Skipping) -> list[Tile]:
    """All of `tiles`, if the coarse look misses known objects: `sure_N4`."""
    hints_M4 = np.concatenate([output.boxes_above(rules.hint_score) for output in coarse])
    if len(sure_N4) and centres_inside(hints_M4, sure_N4).any(0).mean() < rules.least_recall:
        return list(tiles)
    hinted_T = centres_inside(hints_M4, np.array([tile.window for tile in tiles])).any(0)
    return [tile for tile, hinted in zip(tiles, hinted_T, strict=True) if hinted]
