"""Merge: join what was found in overlapping tiles, so that each object comes back once."""

from collections.abc import Mapping, Sequence

import numpy as np

from lookalike.models.overlap import overlapping
from lookalike.service.detection import box_fit
from lookalike.service.detection.classes import Target
from lookalike.service.detection.config import Suppression
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.rescoring import TileDetections
from lookalike.service.detection.tiles import STEP, Tile, Zoom, centres_inside

EDGE_PIXELS = 3
"""A box that comes so near to where its tile cuts the image is taken as cut off."""
CORE_SLACK_PIXELS = 8
"""Two tiles put one object's centre in slightly different places, and at least one must claim it."""


def merge_tiles(by_tile: Sequence[TileDetections], zoom: Zoom, threshold: float, rules: Suppression) -> Detections:
    """Of the overview and the tiles of `zoom`. Best first."""
    claims = {each.tile: each.found.select(claimed(each.tile, zoom, each.found.boxes_N4)) for each in by_tile}
    return join(claims, threshold, rules)


def fit_boxes(
    found: Detections, by_tile: Sequence[TileDetections], zoom: Zoom, targets: Sequence[Target]
) -> Detections:
    """With boxes as the user draws them."""
    habits_N4, labels = np.zeros_like(found.boxes_N4), set(found.labels_N)
    for target in (target for target in targets if target.label in labels):
        fits = [x.fits[target.label] for x in by_tile if x.tile.level == zoom.level and target.label in x.fits]
        if target.stored:
            stored = target.stored.embeddings
            fits.append(stored.fits_N4[stored.own_scores_N1[:, 0] > 0])
        habits_N4[found.labels_N == target.label] = box_fit.habit(np.concatenate([np.zeros((0, 4)), *fits]))
    return found._replace(boxes_N4=box_fit.apply(found.boxes_N4, habits_N4))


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


def join(by_tile: Mapping[Tile, Detections], threshold: float, rules: Suppression) -> Detections:
    """Best first. Each tile's own duplicates are suppressed, and then those that a neighbour has a better box for."""
    return join_passes([suppress(by_tile[tile], threshold, rules) for tile in sorted(by_tile)], rules)


def join_passes(parts: Sequence[Detections], rules: Suppression) -> Detections:
    """Best first, without the boxes for which another pass has a better one of the same label."""
    found = Detections.merge(parts)
    if len(parts) < 2:
        return found
    scores_N = np.concatenate([part.scores_N for part in parts])
    part_N = np.repeat(range(len(parts)), [len(part.scores_N) for part in parts])[np.argsort(-scores_N, stable=True)]
    better_P, worse_P = _duplicates(found.boxes_N4, rules.across_passes_iou, found.labels_N)
    return found.select(np.delete(np.arange(len(part_N)), worse_P[part_N[better_P] != part_N[worse_P]]))


def suppress(found: Detections, threshold: float, rules: Suppression) -> Detections:
    """Best first."""
    found = Detections.merge([found.select(found.scores_N >= threshold)])
    return found.select(distinct(found.boxes_N4, rules.duplicate_iou, found.labels_N))


def distinct(boxes_N4: np.ndarray, most_iou: float, labels_N: np.ndarray | None = None) -> np.ndarray:
    """[N]: greedy suppression among boxes that come best first, within each label if they are given."""
    kept_N = np.ones(len(boxes_N4), bool)
    for better, worse in zip(*_duplicates(boxes_N4, most_iou, labels_N), strict=True):
        kept_N[worse] &= not kept_N[better]
    return kept_N


def _duplicates(boxes_N4: np.ndarray, least_iou: float, labels_N: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The better and the worse row of each overlapping pair."""
    better_P, worse_P = overlapping(boxes_N4, boxes_N4, least_iou)
    same_P = (better_P < worse_P) & (True if labels_N is None else labels_N[better_P] == labels_N[worse_P])
    return better_P[same_P], worse_P[same_P]
