"""Looking for one group of classes across an image: in the whole of it, then in tiles if its objects need them."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import intersections
from lookalike.service.detection.scoring import Pass, Scorer, Target
from lookalike.service.detection.tiles import MAX_TILES, Tile, Zoom
from lookalike.service.detection.vectors import Encoder
from lookalike.service.detection.views import SeenImage, Viewer
from lookalike.service.detection.zooming import Verdict, first_zoom


@dataclass
class TileBudget:
    """Of one request. Once it is spent, any further group of classes gets the whole view only."""

    left: int = 3 * MAX_TILES


class Scan[T](NamedTuple):
    zoom: Zoom
    by_tile: dict[Tile, T]
    crowded: bool
    """Even at the closest zoom that was allowed."""


class Scanner:
    def __init__(self, viewer: Viewer, encoder: Encoder, scorer: Scorer) -> None:
        self._viewer, self._encoder, self._scorer = viewer, encoder, scorer

    def scan[T](
        self,
        seen: SeenImage,
        targets: Sequence[Target],
        region_4: np.ndarray,
        digest: Callable[[Pass], T],
        budget: TileBudget,
    ) -> Scan[T]:
        """Only each pass's digest is kept, so that memory does not grow with the tiles' features."""
        first = self._scorer.run(seen.whole, targets)
        whole, zoom = {seen.whole.tile: digest(first)}, first_zoom(seen.pyramid, first)
        may_zoom = budget.left > 0
        while may_zoom or not zoom.level:
            verdict, by_tile = Verdict(seen.pyramid, zoom, first, self._encoder), dict(whole)
            with closing(self._passes(seen, zoom, first, region_4, budget)) as passes:
                for one in passes:
                    verdict.add(one)
                    if verdict.look_closer:
                        break
                    if zoom.level:
                        by_tile[one.view.tile] = digest(one)
                else:
                    return Scan(zoom, by_tile, verdict.overfull)
            zoom = verdict.closer
        return Scan(Zoom(), whole, True)

    def _passes(
        self, seen: SeenImage, zoom: Zoom, first: Pass, region_4: np.ndarray, budget: TileBudget
    ) -> Generator[Pass]:
        if not zoom.level:
            yield first
            return
        tiles = seen.pyramid.tiles(zoom)
        wanted_T = intersections(region_4[None], np.array([tile.window for tile in tiles]))[0] > 0
        budget.left -= int(wanted_T.sum())  # all, since how soon a zoom is given up depends on the cache
        close_up = [self._at_zoom(seen, zoom, target) for target in first.targets]
        with closing(self._viewer.views(seen, [tiles[index] for index in np.flatnonzero(wanted_T)])) as views:
            for view in views:
                yield self._scorer.run(view, close_up)

    def _at_zoom(self, seen: SeenImage, zoom: Zoom, target: Target) -> Target:
        if target.drawn is None:
            return target
        vectors_NV = self._encoder.at_zoom(seen, zoom, target.drawn.vectors_NV)
        return Target.of(target.label, target.drawn._replace(vectors_NV=vectors_NV), target.stored)
