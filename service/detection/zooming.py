"""How closely to look: a first zoom from the objects' size, and then a step at a time while a view is overfull."""

import numpy as np

from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.traits import is_blank
from lookalike.service.detection.scoring import CONFIDENT_SCORE, Pass, Target
from lookalike.service.detection.tiles import GOOD_PIXELS, STEP, TINY_PIXELS, Pyramid, Zoom
from lookalike.service.detection.vectors import BOX, Encoder

SEVERAL_OBJECTS = 5
"""So many confident boxes tell the size of the objects, whatever that of the examples."""
MANY_OBJECTS = 30
"""So many confident boxes make a scene to count, which is worth more time."""
CROWDED_SCORE = 0.2
"""Once most of a pass's queries score this much, objects are probably going without one."""
BLURRED_SCORE = 0.08
"""Objects too tiny and close to be told apart give no confident box, but most of the queries score this much."""
PATTERN_LIKENESS = 0.8
"""If they also lie on a perfect grid, the queries score less, but most of them look this much like the example."""
USEFUL_ENLARGEMENT = 2
"""Of the file. Any more leaves room for more boxes, but clears no blur."""


def example_zoom(pyramid: Pyramid, target: Target) -> Zoom:
    if not pyramid.native_level or (sides_2 := _usual_sides(target)) is None:
        return Zoom()
    return pyramid.zoom_for(sides_2)


def first_zoom(pyramid: Pyramid, first: Pass) -> Zoom:
    """`first` is of the whole image."""
    zooms = [example_zoom(pyramid, target) for target in first.targets]
    if len(sides_N2 := first.confident_sides()) >= SEVERAL_OBJECTS:
        zooms.append(pyramid.zoom_for(np.median(sides_N2, 0), many=len(sides_N2) >= MANY_OBJECTS))
    return pyramid.enough_for(zooms)


class Verdict:
    """On one zoom, from its views. Their order depends on the cache, so no view can undo what another has shown."""

    def __init__(self, pyramid: Pyramid, zoom: Zoom, first: Pass, encoder: Encoder) -> None:
        self.closer = pyramid.enough_for([zoom, pyramid.closest(zoom.level + 1, _sides_to_fit(first), many=True)])
        self.overfull = False
        """Whether objects are probably being missed."""
        self._may_zoom, self._encoder = self.closer.level > zoom.level, encoder
        pixels_K = _class_pixels(pyramid, first)
        sharpest = USEFUL_ENLARGEMENT * max(pyramid.file_wh) / max(pyramid.base_wh)
        self._tiny_K = pixels_K * min(STEP**zoom.level, sharpest) < TINY_PIXELS
        self._small_K = pixels_K * STEP**zoom.level < GOOD_PIXELS / STEP**0.5
        self._found_K = np.zeros(len(first.targets), int)

    def add(self, one: Pass) -> None:
        scores_QK = sigmoid(one.candidates.logits_QK)
        blurred = any(self._is_blurred(one, index) for index, tiny in enumerate(self._tiny_K) if tiny)
        self.overfull |= bool(blurred or np.median(scores_QK.max(1)) >= CROWDED_SCORE)
        self._found_K += (scores_QK >= CONFIDENT_SCORE).sum(0)

    @property
    def look_closer(self) -> bool:
        return self._may_zoom and (self.overfull or bool((self._found_K[self._small_K] >= MANY_OBJECTS).any()))

    def _is_blurred(self, one: Pass, index: int) -> bool:
        (logits_QK, _, appearance_QA), target = one.candidates, one.targets[index]
        if sigmoid(np.median(logits_QK[:, index])) >= BLURRED_SCORE:
            return True
        if appearance_QA is None or is_blank(target.prototype_V[self._encoder.traits]):
            return False
        prototype_A = target.prototype_V[self._encoder.look]
        return bool(np.median(appearance_QA @ prototype_A) >= PATTERN_LIKENESS * np.linalg.norm(prototype_A))


def _class_pixels(pyramid: Pyramid, first: Pass) -> np.ndarray:
    """[K]: sizes in the whole view. Stored examples may be from a far wider one, so found boxes overrule them."""
    found_K = (sigmoid(first.candidates.logits_QK) >= CONFIDENT_SCORE).sum(0)
    pixels_K = np.full(len(first.targets), np.inf)
    for index, target in enumerate(first.targets):
        if (sides_2 := _usual_sides(target)) is None:
            continue
        if target.drawn is None and found_K[index] >= SEVERAL_OBJECTS:
            sides_2 = np.maximum(sides_2, np.median(first.confident_sides([index]), 0))
        pixels_K[index] = pyramid.mean_side(sides_2)
    return pixels_K


def _usual_sides(target: Target) -> np.ndarray | None:
    """Stored examples are taken to fill the same share of this image as of their own."""
    if not (examples := target.drawn or target.stored):
        return None
    boxes_N4 = examples.vectors_NV[:, BOX]
    return np.median(boxes_N4[:, 2:] - boxes_N4[:, :2], 0)


def _sides_to_fit(first: Pass) -> np.ndarray:
    """Of the objects that tiles should hold whole."""
    drawn_M4 = np.concatenate([target.drawn_M4 for target in first.targets])
    sides_N2 = drawn_M4[:, 2:] - drawn_M4[:, :2] if len(drawn_M4) else first.confident_sides()
    return np.median(sides_N2, 0) if len(sides_N2) else np.zeros(2)
