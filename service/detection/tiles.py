"""How far to zoom in on an image, and the overlapping tiles that cover it at that zoom."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.config import Tiling

STEP = 2**0.5
"""Each level of zoom is so much larger, along a side, than the one before. Level 0 is the whole image in one tile."""


class Tile(NamedTuple):
    """A part of an image. Boxes are (x1, y1, x2, y2) as fractions of the whole."""

    level: int
    window: tuple[float, ...]
    core: tuple[float, ...]
    """The part of `window` that is nearer to this tile's middle than to any other's."""
    size_wh: tuple[int, int]
    """As the network sees it."""

    @property
    def extent_2(self) -> np.ndarray:
        return np.subtract(self.window[2:], self.window[:2], dtype=np.float32)

    def local(self, boxes_N4: np.ndarray) -> np.ndarray:
        """Fractions of the image -> fractions of this tile."""
        return (boxes_N4 - np.array(self.window[:2] * 2, np.float32)) / np.tile(self.extent_2, 2)

    def whole(self, boxes_N4: np.ndarray) -> np.ndarray:
        """Fractions of this tile -> fractions of the image."""
        return (boxes_N4 * np.tile(self.extent_2, 2) + np.array(self.window[:2] * 2, np.float32)).clip(0, 1)

    def holds(self, boxes_N4: np.ndarray) -> np.ndarray:
        return (np.abs(self.local(boxes_N4) - 0.5) <= 0.5001).all(1)


def whole_image(size_wh: tuple[int, int]) -> Tile:
    return Tile(0, (0.0, 0.0, 1.0, 1.0), (0.0, 0.0, 1.0, 1.0), size_wh)


class Zoom(NamedTuple):
    level: int = 0
    overlap_pixels: int = 0


class Pyramid(NamedTuple):
    """The levels of one image."""

    file_wh: tuple[int, int]
    base_wh: tuple[int, int]
    """The size at which the network sees level 0."""
    size_step: int
    tiling: Tiling

    def size_wh(self, level: int) -> tuple[int, int]:
        width, height = (round(side * STEP**level) for side in self.base_wh)
        return width, height

    @property
    def native_level(self) -> int:
        """The last level that adds detail from the file."""
        return max(0, math.floor(math.log(math.prod(self.file_wh) / math.prod(self.base_wh), STEP) / 2 + 0.25))

    def mean_side(self, sides_2: np.ndarray) -> float:
        """In pixels of level 0."""
        return math.sqrt((sides_2 * self.base_wh).prod())

    def zoom_for(self, sides_2: np.ndarray, *, many: bool = False) -> Zoom:
        """For objects whose width and height are about `sides_2`, as fractions of the image."""
        size = self.mean_side(sides_2)
        level = round(math.log(self.tiling.good_pixels / size, STEP)) if many or size < self.tiling.tiny_pixels else 0
        return self.closest(level, sides_2, many=many)

    def enlarged_for(self, sides_2: np.ndarray) -> Zoom:
        """As `zoom_for`, but a small file is enlarged until the objects are no longer tiny."""
        level = math.ceil(math.log(self.tiling.tiny_pixels / self.mean_side(sides_2), STEP))
        for lower in range(min(level, self.native_level + self.tiling.levels_for_tiny), self.native_level, -1):
            if self._count(zoom := self.closest(lower, sides_2, many=True)) <= self.tiling.small_file_tiles:
                return zoom
        return self.zoom_for(sides_2)

    def closest(self, level: int, sides_2: np.ndarray, *, many: bool) -> Zoom:
        """The zoom of `level`, or the closest that the file's detail, the objects' length and `max_tiles` allow."""
        for lower in range(min(level, self.native_level + many * self.tiling.levels_beyond_native), 0, -1):
            room_pixels = 1.2 * (sides_2 * self.size_wh(lower)).max()
            zoom = Zoom(lower, self.tiling.overlap_pixels * max(1, math.ceil(room_pixels / self.tiling.overlap_pixels)))
            if zoom.overlap_pixels <= 2 * self.tiling.overlap_pixels and self._count(zoom) <= self.tiling.max_tiles:
                return zoom
        return Zoom()

    def enough_for(self, zooms: Iterable[Zoom]) -> Zoom:
        """The closest of `zooms`, with the widest of their overlaps unless that takes too many tiles."""
        zooms = [Zoom(), *zooms]
        both = Zoom(*map(max, zip(*zooms, strict=True)))
        return both if self._count(both) <= self.tiling.max_tiles else max(zooms)

    def tiles(self, zoom: Zoom) -> list[Tile]:
        if not zoom.level:
            return [whole_image(self.base_wh)]
        columns, rows = self._spans(zoom)
        return [
            Tile(
                zoom.level,
                (x.start, y.start, x.end, y.end),
                (x.own_start, y.own_start, x.own_end, y.own_end),
                (x.pixels, y.pixels),
            )
            for y in rows
            for x in columns
        ]

    def _count(self, zoom: Zoom) -> int:
        return math.prod(map(len, self._spans(zoom)))

    def _spans(self, zoom: Zoom) -> list[list[_Span]]:
        return [
            _spans(side, self.tiling.tile_pixels, zoom.overlap_pixels, self.size_step)
            for side in self.size_wh(zoom.level)
        ]


def centres_inside(boxes_N4: np.ndarray, windows_T4: np.ndarray) -> np.ndarray:
    """[N, T]"""
    centres_N12 = (boxes_N4[:, None, :2] + boxes_N4[:, None, 2:]) / 2
    return ((centres_N12 >= windows_T4[:, :2]) & (centres_N12 <= windows_T4[:, 2:])).all(2)


class _Span(NamedTuple):
    start: float
    end: float
    own_start: float
    own_end: float
    pixels: int


def _spans(length: int, most: int, overlap: int, step: int) -> list[_Span]:
    """The fewest equal, evenly spread tiles that cover one side."""
    count = max(1, math.ceil((length - overlap) / (most - overlap)))
    pixels = step * math.ceil((length + (count - 1) * overlap) / count / step)
    extent = pixels / length if count > 1 else 1.0
    starts = np.linspace(0, 1 - extent, count)
    cuts = [0.0, *((starts[1:] + starts[:-1] + extent) / 2).tolist(), 1.0]
    return [
        _Span(start, min(start + extent, 1.0), cuts[at], cuts[at + 1], pixels)
        for at, start in enumerate(starts.tolist())
    ]
