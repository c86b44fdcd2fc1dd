"""Planning to merging, for one group of classes on one image. It is cached, so that a correction needs no pass."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.traits import Descriptors
from lookalike.service.detection.classes import Target
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.head import run_head
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.merging import fit_boxes, merge_tiles
from lookalike.service.detection.planning import TileBudget, TilePlan
from lookalike.service.detection.proposals import propose
from lookalike.service.detection.rescoring import TileDetections, rescore
from lookalike.service.detection.tiles import Zoom
from lookalike.service.runtime.metrics import count_lookup


class Scan(NamedTuple):
    found: Detections
    """Best first, until a later stage moves the scores. Rows must keep their places, which `descriptors` go by."""
    descriptors: Descriptors
    """Of the first of `found`: those that reach `least_score`."""
    zoom: Zoom
    crowded: bool
    tiles_spent: int

    @property
    def described(self) -> Detections:
        """Those of `found` that have descriptors."""
        return self.found.select(slice(self.descriptors.size))

    def with_scores(self, scores_N: np.ndarray) -> Scan:
        return self._replace(found=self.found._replace(scores_N=scores_N))

    @property
    def nbytes(self) -> int:
        return self.found.nbytes + sum(array.nbytes for array in self.descriptors)


def scan(
    detector: Detector,
    image: EncodedImage,
    targets: Sequence[Target],
    threshold: float,
    region_4: np.ndarray,
    budget: TileBudget,
) -> Scan:
    threshold, tiles_left = min(threshold, detector.config.least_score), budget.left
    key = image.sha256, _digest(targets), threshold, region_4.tobytes(), tiles_left, detector.config
    count_lookup("scans", hit=key in detector.results)
    result = detector.results.get_or_make(key, partial(_scan, detector, image, targets, threshold, region_4, budget))
    budget.left = tiles_left - result.tiles_spent
    return result


def _scan(
    detector: Detector,
    image: EncodedImage,
    targets: Sequence[Target],
    threshold: float,
    region_4: np.ndarray,
    budget: TileBudget,
) -> Scan:
    """Plan tiles, propose, rescore and merge."""
    config, tiles_left = detector.config, budget.left
    overview = run_head(detector, image.whole, targets)
    plan = TilePlan(config, image.pyramid, overview, region_4, budget)
    by_tile = [rescore(detector, output, threshold) for output in propose(detector, image, plan)]
    by_tile = sorted((each for each in by_tile if each.tile.level in (0, plan.zoom.level)), key=lambda each: each.tile)
    found = merge_tiles(by_tile, plan.zoom, threshold, config.suppression)
    descriptors = _descriptors_of(found.boxes_N4[found.scores_N >= config.least_score], by_tile)
    found = fit_boxes(found, by_tile, plan.zoom, targets)
    return Scan(found, descriptors, plan.zoom, plan.overfull, tiles_left - budget.left)


def _descriptors_of(boxes_N4: np.ndarray, by_tile: Sequence[TileDetections]) -> Descriptors:
    """Each box is one that a tile gave, bit for bit."""
    described_M4 = np.concatenate([each.found.boxes_N4[: each.descriptors.size] for each in by_tile])
    row_of = {box_4.tobytes(): row for row, box_4 in enumerate(described_M4)}
    rows = np.array([row_of[box_4.tobytes()] for box_4 in boxes_N4], int)
    return Descriptors.joined([each.descriptors for each in by_tile]).select(rows)


def _digest(targets: Sequence[Target]) -> bytes:
    """A prototype is the mean of all that is kept of a class's examples, so it changes with any of them."""
    digest = hashlib.sha256()
    for target in targets:
        sizes = [each and each.embeddings.size for each in (target.drawn, target.stored)]
        digest.update(f"{target.label!r}{sizes}{target.assumed_sides_2}".encode() + target.prototype.packed().tobytes())
        digest.update(target.drawn_M4.tobytes())
    return digest.digest()
