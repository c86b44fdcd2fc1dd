"""Plan tiles: a first zoom from the objects' size, and then a step at a time while a tile is overfull."""

from dataclasses import dataclass

import numpy as np

from lookalike.models.overlap import intersections
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.traits import is_blank
from lookalike.service.detection.classes import Target
from lookalike.service.detection.config import DetectionConfig
from lookalike.service.detection.head import HeadOutput
from lookalike.service.detection.tiles import STEP, Pyramid, Tile, Zoom, centres_inside


@dataclass
class TileBudget:
    """Of one request. Once it is spent, any further group of classes gets the whole image in one tile only."""

    left: int

    @staticmethod
    def of(config: DetectionConfig) -> TileBudget:
        return TileBudget(3 * config.tiling.max_tiles)


class TilePlan:
    """The zoom at which one group of classes is looked for. It moves closer when the tiles that it is shown ask for it.

    Their order depends on the cache, so no tile can undo what another has shown.
    """

    def __init__(
        self, config: DetectionConfig, pyramid: Pyramid, overview: HeadOutput, region_4: np.ndarray, budget: TileBudget
    ) -> None:
        """`overview` is of the whole image."""
        rules = config.zooming
        self.overview, self.zoom = overview, Zoom()
        self.overfull = False
        """Whether objects are probably being missed at this zoom."""
        self._rules, self._pyramid, self._region_4, self._budget = rules, pyramid, region_4, budget
        self._pixels_K = self._class_pixels()

        zooms = [example_zoom(pyramid, target) for target in overview.targets]
        enough = 1 if overview.far_off(config.viewing).any() else rules.several_objects
        if len(sides_N2 := overview.sides_above(rules.confident_score)) >= enough:
            zooms.append(pyramid.zoom_for(np.median(sides_N2, 0), many=len(sides_N2) >= rules.many_objects))
        elif blurred := self._blurred_crowds():
            sides_N2 = overview.sides_above(rules.blurred_score, blurred)
            zooms.append(pyramid.zoom_for(np.median(sides_N2, 0), many=True))
        self._move_to(pyramid.enough_for(zooms))
        if not self.zoom.level:
            self.review(overview)
        if self.zoom.level and budget.left <= 0:
            self.zoom, self.overfull = Zoom(), True

    def take_tiles(self, places_N4: np.ndarray | None = None) -> list[Tile]:
        """Those of the present zoom, or only those that have the centre of one of these boxes."""
        tiles = self.tiles_at(self.zoom)
        if places_N4 is not None:
            tiles = [tile for tile in tiles if centres_inside(places_N4, np.array([tile.core])).any()]
        self._budget.left -= len(tiles)  # all, since how soon a zoom is given up depends on the cache
        return tiles

    def tiles_at(self, zoom: Zoom) -> list[Tile]:
        """Those that touch the region."""
        tiles = self._pyramid.tiles(zoom)
        wanted = np.flatnonzero(intersections(self._region_4[None], np.array([tile.window for tile in tiles]))[0])
        return [tiles[index] for index in wanted]

    def least_pixels_at(self, zoom: Zoom) -> float:
        """The mean side of the smallest class."""
        return float(self._pixels_K.min() * STEP**zoom.level)

    def review(self, output: HeadOutput) -> bool:
        """Whether the zoom still stands, after this tile of it."""
        rules, scores_QK = self._rules, sigmoid(output.logits_QK)
        blurred = any(self._is_blurred(output, index) for index, tiny in enumerate(self._tiny_K) if tiny)
        self.overfull |= bool(blurred or np.median(scores_QK.max(1)) >= rules.crowded_score)
        self._found_K += (scores_QK >= rules.confident_score).sum(0)
        many_and_small = (self._found_K[self._small_K] >= rules.many_objects).any()
        if self._closer.level == self.zoom.level or not (self.overfull or many_and_small):
            return True
        self._move_to(self._closer)
        return False

    def enlarge(self, zoom: Zoom) -> bool:
        """Whether the plan has moved, which it does if `zoom` is closer and tiles are left."""
        if zoom.level <= self.zoom.level or self._budget.left <= 0:
            return False
        self._move_to(self._pyramid.enough_for([self.zoom, zoom]))
        return True

    def _move_to(self, zoom: Zoom) -> None:
        pyramid, tiling, scale = self._pyramid, self._pyramid.tiling, STEP**zoom.level
        self.zoom, self.overfull = zoom, False
        self._closer = pyramid.enough_for([zoom, pyramid.closest(zoom.level + 1, self._sides_to_fit(), many=True)])
        sharpest = self._rules.useful_enlargement * max(pyramid.file_wh) / max(pyramid.base_wh)
        self._tiny_K = self._pixels_K * min(scale, sharpest) < tiling.tiny_pixels
        self._small_K = self._pixels_K * scale < tiling.good_pixels / STEP**0.5
        self._found_K = np.zeros(len(self._pixels_K), int)

    def _is_blurred(self, output: HeadOutput, index: int) -> bool:
        if sigmoid(np.median(output.logits_QK[:, index])) >= self._rules.blurred_score:
            return True
        prototype = output.targets[index].prototype
        if output.appearance_QA is None or is_blank(prototype.traits_NR[0]):
            return False
        (prototype_A,) = prototype.appearance_NA
        likeness = np.median(output.appearance_QA @ prototype_A)
        return bool(likeness >= self._rules.pattern_likeness * np.linalg.norm(prototype_A))

    def _blurred_crowds(self) -> list[int]:
        """The classes known from other images alone that most queries half see. Their size here may be any."""
        usual_K = sigmoid(np.median(self.overview.logits_QK, 0))
        return [
            index
            for index, target in enumerate(self.overview.targets)
            if target.stored and not target.drawn and usual_K[index] >= self._rules.blurred_score
        ]

    def _class_pixels(self) -> np.ndarray:
        """[K]: sizes in the overview. Stored examples may be from a far wider view, so found boxes overrule them."""
        pixels_K = np.full(len(self.overview.targets), np.inf)
        found_K = (sigmoid(self.overview.logits_QK) >= self._rules.confident_score).sum(0)
        for index, target in enumerate(self.overview.targets):
            if (sides_2 := usual_sides(target)) is None:
                continue
            if target.drawn is None and found_K[index] >= self._rules.several_objects:
                found_N2 = self.overview.sides_above(self._rules.confident_score, [index])
                sides_2 = np.maximum(sides_2, np.median(found_N2, 0))
            pixels_K[index] = self._pyramid.mean_side(sides_2)
        return pixels_K

    def _sides_to_fit(self) -> np.ndarray:
        """Of the objects that tiles should hold whole."""
        drawn_M4 = np.concatenate([target.drawn_M4 for target in self.overview.targets])
        sides_N2 = drawn_M4[:, 2:] - drawn_M4[:, :2]
        if not len(sides_N2):
            sides_N2 = self.overview.sides_above(self._rules.confident_score)
        return np.median(sides_N2, 0) if len(sides_N2) else np.zeros(2)


def example_zoom(pyramid: Pyramid, target: Target) -> Zoom:
    if not pyramid.native_level or (sides_2 := usual_sides(target)) is None:
        return Zoom()
    return pyramid.zoom_for(sides_2)


def usual_sides(target: Target) -> np.ndarray | None:
    """Unless a size is assumed, stored examples are taken to fill the same share of this image as of their own."""
    if target.drawn is None and target.assumed_sides_2 is not None:
        return target.assumed_sides_2
    examples = target.drawn or target.stored
    return examples.usual_sides_2 if examples else None
