"""Joining what was found in overlapping views of one image, so that each object comes back once."""

from collections.abc import Mapping

import numpy as np

from lookalike.models.overlap import intersections, iou
from lookalike.service.detection.detections import Detections, Suppression
from lookalike.service.detection.tiles import STEP, Tile, Zoom, centres_inside

EDGE_PIXELS = 3
"""A box that comes so near to where its tile cuts the image is taken as cut off."""
CORE_SLACK_PIXELS = 8
"""Two tiles put one object's centre in slightly different places, and at least one must claim it."""
SAME_OBJECT_IOU = 0.45


def claimed(tile: Tile, zoom: Zoom, boxes_N4: np.ndarray) -> np.ndarray:
    """[N]: which of the boxes found in `tile`, as fractions of the image, it answers for in a search at `zoom`."""
    scale_2 = tile.size_wh / tile.extent_2 * STEP ** (zoom.level - tile.level)  # fractions -> pixels at the zoom
    length_N = ((boxes_N4[:, 2:] - boxes_N4[:, :2]) * scale_2).max(1)
    may_fit_no_tile_N = length_N > zoom.overlap_pixels - 2 * EDGE_PIXELS
    if not tile.level:
        return may_fit_no_tile_N | (not zoom.level)
    window_4, scale_4 = np.array(tile.window), np.tile(scale_2, 2)
    cut_N4 = (np.abs(boxes_N4 - window_4) * scale_4 < EDGE_PIXELS) & (np.abs(window_4 - 0.5) < 0.499999)
    in_core_N = centres_inside(boxes_N4, tile.core + CORE_SLACK_PIXELS / scale_4 * [[-1, -1, 1, 1]])[:, 0]
    return ~cut_N4.any(1) & (in_core_N | may_fit_no_tile_N)


def join(by_tile: Mapping[Tile, Detections], suppression: Suppression) -> Detections:
    """Best first. Each view's own duplicates are suppressed, and then those that a neighbour has a better box for."""
    tiles = sorted(by_tile)
    parts = [suppression.apply(by_tile[tile]) for tile in tiles]
    shares = [np.ones(len(part.scores_N)) for part in parts]
    windows_T4 = np.array([tile.window for tile in tiles]).reshape(-1, 4)
    for own, other in np.argwhere((intersections(windows_T4, windows_T4) > 0) & ~np.eye(len(tiles), dtype=bool)):
        rows, other_rows = (
            np.flatnonzero(intersections(windows_T4[[across]], parts[side].boxes_N4)[0])
            for side, across in ((own, other), (other, own))
        )
        a, b = parts[own].select(rows), parts[other].select(other_rows)
        beaten_AB = (np.less if own < other else np.less_equal)(a.scores_N[:, None], b.scores_N)
        same_AB = beaten_AB & (iou(a.boxes_N4, b.boxes_N4) > SAME_OBJECT_IOU)
        allowed_AB = np.where(a.labels_N[:, None] == b.labels_N, 0, suppression.second_label_share)
        shares[own][rows] = np.minimum(shares[own][rows], allowed_AB.min(1, initial=1, where=same_AB))
    return Detections.merge([suppression.keep(part, share_N) for part, share_N in zip(parts, shares, strict=True)])
