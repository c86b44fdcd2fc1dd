"""Looking for one group of classes across an image: in the whole of it, then in tiles if its objects need them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.overlap import intersections
from lookalike.service.scoring import Pass, Scorer, Target
from lookalike.service.tiles import STEP, TINY_PIXELS, Pyramid, Tile, Zoom
from lookalike.service.vectors import BOX, Encoder
from lookalike.service.views import SeenImage, Viewer

T = TypeVar("T")

SEVERAL_OBJECTS = 5
"""So many confident boxes tell the size of the objects, whatever that of the examples."""
MANY_OBJECTS = 30
"""A view with so many confident boxes is a scene to count, which is worth more time."""
BLURRED_CROWD_SCORE = 0.08
"""Objects too tiny and close to be told apart give no confident box, but most of the queries score this much."""
CROWDED_SCORE = 0.2
"""Once most of a pass's queries score this much, objects are probably going without one."""


class Scan(NamedTuple, Generic[T]):
    zoom: Zoom
    by_tile: dict[Tile, T]
    crowded: bool
    """Even at the closest zoom that was allowed."""


class Scanner:
    def __init__(self, viewer: Viewer, encoder: Encoder, scorer: Scorer) -> None:
        self._viewer, self._encoder, self._scorer = viewer, encoder, scorer

    def scan(
        self,
        seen: SeenImage,
        targets: Sequence[Target],
        region_4: np.ndarray,
        digest: Callable[[Pass], T],
        may_zoom: bool = True,
    ) -> Scan[T]:
        """Only each pass's digest is kept, so that memory does not grow with the tiles' features."""
        first = self._scorer.run(seen.whole, targets)
        whole = {seen.whole.tile: digest(first)}
        zoom = self.first_zoom(seen.pyramid, first)
        if zoom.level and not may_zoom:
            return Scan(Zoom(), whole, True)
        while zoom.level:
            tiles = seen.pyramid.tiles(zoom)
            wanted_T = intersections(region_4[None], np.array([tile.window for tile in tiles]))[0] > 0
            close_up = [self._at_zoom(seen, zoom, target) for target in targets]
            by_tile, crowded, closer, count = dict(whole), False, zoom, 0
            sides_2 = _example_sides(targets, first)
            still_tiny = 0 < seen.pyramid.mean_side(sides_2) * STEP**zoom.level < TINY_PIXELS
            with closing(self._viewer.views(seen, [tiles[index] for index in np.flatnonzero(wanted_T)])) as views:
                for view in views:
                    one = self._scorer.run(view, close_up)
                    crowded, count = crowded or _is_crowded(one), count + len(one.confident_sides())
                    if crowded or (still_tiny and count >= MANY_OBJECTS):
                        closer = _closer(seen.pyramid, zoom, sides_2)
                        if closer.level > zoom.level:
                            break
                    by_tile[view.tile] = digest(one)
                else:
                    return Scan(zoom, by_tile, crowded)
            zoom = closer
        return Scan(zoom, whole, _is_crowded(first))

    def first_zoom(self, pyramid: Pyramid, first: Pass) -> Zoom:
        zooms = [example_zoom(pyramid, target) for target in first.targets]
        if len(sides_N2 := first.confident_sides()) >= SEVERAL_OBJECTS:
            zooms.append(pyramid.zoom_for(np.median(sides_N2, 0), many=len(sides_N2) >= MANY_OBJECTS))
        for target, score in zip(first.targets, sigmoid(np.median(first.candidates.logits_QK, 0)), strict=True):
            if score >= BLURRED_CROWD_SCORE and (sides_2 := _usual_sides(target)) is not None:
                zooms += [pyramid.zoom_for(sides_2, many=True)] if pyramid.mean_side(sides_2) < TINY_PIXELS else []
        if _is_crowded(first):
            zooms.append(_closer(pyramid, Zoom(), _example_sides(first.targets, first)))
        return pyramid.enough_for(zooms)

    def _at_zoom(self, seen: SeenImage, zoom: Zoom, target: Target) -> Target:
        if target.drawn is None:
            return target
        vectors_NV = self._encoder.at_zoom(seen, zoom, target.drawn.vectors_NV)
        return Target.of(target.label, target.drawn._replace(vectors_NV=vectors_NV), target.stored)


def example_zoom(pyramid: Pyramid, target: Target) -> Zoom:
    if not pyramid.native_level or (sides_2 := _usual_sides(target)) is None:
        return Zoom()
    return pyramid.zoom_for(sides_2)


def _usual_sides(target: Target) -> np.ndarray | None:
    """Stored examples are taken to fill the same share of this image as of their own."""
    if not (examples := target.drawn or target.stored):
        return None
    boxes_N4 = examples.vectors_NV[:, BOX]
    return np.median(boxes_N4[:, 2:] - boxes_N4[:, :2], 0)


def _example_sides(targets: Sequence[Target], first: Pass) -> np.ndarray:
    drawn_M4 = np.concatenate([target.drawn_M4 for target in targets])
    sides_N2 = drawn_M4[:, 2:] - drawn_M4[:, :2] if len(drawn_M4) else first.confident_sides()
    return np.median(sides_N2, 0) if len(sides_N2) else np.zeros(2)


def _closer(pyramid: Pyramid, zoom: Zoom, sides_2: np.ndarray) -> Zoom:
    return pyramid.enough_for([zoom, pyramid.closest(zoom.level + 1, sides_2, many=True)])


def _is_crowded(one: Pass) -> bool:
    return bool(sigmoid(np.median(one.candidates.logits_QK.max(1))) >= CROWDED_SCORE)
