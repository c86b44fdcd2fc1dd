"""Objects that are still tiny at a plan's last zoom get a closer look, in the tiles that showed any sign of one."""

import math
from collections import defaultdict
from itertools import compress

import numpy as np

from lookalike.models.overlap import areas
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.head import HeadOutput
from lookalike.service.detection.merging import claimed
from lookalike.service.detection.planning import TilePlan, usual_sides
from lookalike.service.detection.tiles import Pyramid


class CloserLook:
    def __init__(self, pyramid: Pyramid, hint_score: float) -> None:
        self._pyramid, self._hint_score = pyramid, hint_score
        self._hints: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        """By level, for each tile: its boxes that reach `hint_score`, and which classes have a small one."""

    def note(self, output: HeadOutput) -> None:
        tile = output.features.tile
        small_Q = areas(output.boxes_Q4) < self._pyramid.tiling.good_pixels**2 / math.prod(tile.size_wh)
        hinted_K = (sigmoid(output.logits_QK[small_Q]) >= self._hint_score).any(0)
        self._hints[tile.level].append((output.boxes_above(self._hint_score), hinted_K))

    def begin(self, plan: TilePlan) -> np.ndarray | None:
        """If a class that may be there is tiny, moves the plan closer and gives the places to look at, as [N, 4]."""
        if not (hints := self._hints[plan.zoom.level]):
            return None
        boxes, hinted = zip(*hints, strict=True)
        # By the examples' size, since the boxes that are found of tiny objects are those of the largest.
        sizes = map(usual_sides, compress(plan.overview.targets, np.any(hinted, 0)))
        zoom = self._pyramid.enough_for(self._pyramid.enlarged_for(each) for each in sizes if each is not None)
        if not plan.enlarge(zoom):
            return None
        hints_N4 = np.concatenate(boxes)
        return hints_N4[~claimed(plan.overview.features.tile, plan.zoom, hints_N4)]
