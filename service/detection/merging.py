"""Stage 7, merge: join what was found in overlapping tiles, so that each object comes back once."""

from collections.abc import Mapping, Sequence

import numpy as np

from lookalike.models.overlap import intersections, iou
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


def merge_tiles(
    by_tile: Sequence[TileDetections], zoom: Zoom, targets: Sequence[Target], threshold: float, rules: Suppression
) -> Detections:
    """Of the overview and the tiles of `zoom`, with boxes as the user draws them. Best first."""
    kept = sorted((each for each in by_tile if each.tile.level in (0, zoom.level)), key=lambda each: each.tile)
    claims = {tile: found.select(claimed(tile, zoom, found.boxes_N4)) for tile, found, _ in kept}
    found = join(claims, threshold, rules)

    habits_N4, labels = np.zeros_like(found.boxes_N4), set(found.labels_N)
    for target in (target for target in targets if target.label in labels):
        fits = [fits[target.label] for tile, _, fits in kept if tile.level == zoom.level and target.label in fits]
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
    tiles = sorted(by_tile)
    parts = [suppress(by_tile[tile], threshold, rules) for tile in tiles]
    shares = [np.ones(len(part.scores_N)) for part in parts]
    windows_T4 = np.array([tile.window for tile in tiles]).reshape(-1, 4)
    for own, other in np.argwhere((intersections(windows_T4, windows_T4) > 0) & ~np.eye(len(tiles), dtype=bool)):
        rows, other_rows = (
            np.flatnonzero(intersections(windows_T4[[across]], parts[side].boxes_N4)[0])
            for side, across in ((own, other), (other, own))
        )
        a, b = parts[own].select(rows), parts[other].select(other_rows)
        beaten_AB = (np.less if own < other else np.less_equal)(a.scores_N[:, None], b.scores_N)
        same_AB = beaten_AB & (iou(a.boxes_N4, b.boxes_N4) > rules.across_tiles_iou)
        allowed_AB = np.where(a.labels_N[:, None] == b.labels_N, 0, rules.second_label_share)
        shares[own][rows] = np.minimum(shares[own][rows], allowed_AB.min(1, initial=1, where=same_AB))
    return Detections.merge([_keep(part, share_N, threshold) for part, share_N in zip(parts, shares, strict=True)])


def suppress(found: Detections, threshold: float, rules: Suppression) -> Detections:
    """Best first."""
    found = Detections.merge([found.select(found.scores_N >= threshold)])
    clash_NN = np.triu(iou(found.boxes_N4, found.boxes_N4) > rules.duplicate_iou, 1)
    share_N = np.ones(len(found.scores_N))
    for index in np.flatnonzero(clash_NN.any(1)):
        if share_N[index]:
            worse = np.flatnonzero(clash_NN[index])
            allowed = np.where(found.labels_N[worse] == found.labels_N[index], 0, rules.second_label_share)
            share_N[worse] = np.minimum(share_N[worse], allowed)
    return _keep(found, share_N, threshold)


def _keep(found: Detections, share_N: np.ndarray, threshold: float) -> Detections:
    """Each detection with that share of its score, if it is still enough. Best first."""
    scores_N = found.scores_N * share_N
    return Detections.merge([found._replace(scores_N=scores_N).select((share_N > 0) & (scores_N >= threshold))])
