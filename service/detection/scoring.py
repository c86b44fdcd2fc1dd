"""One pass of the network's head: the boxes of one view, scored against a group of classes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import areas
from lookalike.models.rescoring.cues import Cues, Exemplars, Queries, pair_cues, sigmoid
from lookalike.models.rescoring.network import Rescorer
from lookalike.service.backends.engine import Candidates, Engine
from lookalike.service.detection.classes import ClassExamples
from lookalike.service.detection.detections import Detections, Suppression
from lookalike.service.detection.vectors import BOX, Encoder
from lookalike.service.detection.views import View

RESCORED_THRESHOLD, RAW_THRESHOLD = Suppression().threshold, 0.4
"""The default thresholds of a model with a rescorer and of one without."""
PAIRS_PER_QUERY = 2
"""A pass contributes its best (query, class) pairs, at most this many times as many as it has queries."""
MAX_EXEMPLARS = 128
"""The rescorer compares a box with at most so many of a class's examples."""
CONFIDENT_SCORE = 0.3


class Target(NamedTuple):
    """A class that is looked for."""

    label: str
    prototype_V: np.ndarray
    """The mean of its examples' vectors. A class that is known by name has a prompt in its place, and no examples."""
    drawn: ClassExamples | None = None
    """Its examples on this image."""
    stored: ClassExamples | None = None

    @staticmethod
    def of(label: str, drawn: ClassExamples, stored: ClassExamples | None) -> Target:
        return Target(label, drawn.joined(stored).prototype(), drawn, stored)

    @property
    def examples(self) -> ClassExamples | None:
        return self.drawn.joined(self.stored) if self.drawn else self.stored

    @property
    def drawn_M4(self) -> np.ndarray:
        return self.drawn.vectors_NV[:, BOX] if self.drawn else np.zeros((0, 4), np.float32)


class Pass(NamedTuple):
    view: View
    targets: Sequence[Target]
    candidates: Candidates
    """With boxes as fractions of the view, inside it."""
    query_P: np.ndarray
    """With `class_P`, the best pairs of a query and a target, best first."""
    class_P: np.ndarray

    @property
    def logits_P(self) -> np.ndarray:
        return self.candidates.logits_QK[self.query_P, self.class_P]

    def detections(self, logits_P: np.ndarray) -> Detections:
        labels_K = np.array([target.label for target in self.targets], object)
        boxes_P4 = self.view.tile.whole(self.candidates.boxes_Q4[self.query_P])
        return Detections(boxes_P4, sigmoid(logits_P.astype(np.float64)), labels_K[self.class_P])

    def confident_sides(self, classes: list[int] | slice = slice(None)) -> np.ndarray:
        """[N, 2]: of the boxes that the network itself believes in, as fractions of the image."""
        boxes_N4 = self.candidates.boxes_Q4[sigmoid(self.candidates.logits_QK[:, classes].max(1)) >= CONFIDENT_SCORE]
        return (boxes_N4[:, 2:] - boxes_N4[:, :2]) * self.view.tile.extent_2


class Scorer:
    def __init__(self, engine: Engine, encoder: Encoder, rescorer: Rescorer | None) -> None:
        self._engine, self._encoder, self._rescorer = engine, encoder, rescorer
        self.default_threshold = RAW_THRESHOLD if rescorer is None else RESCORED_THRESHOLD

    def run(self, view: View, targets: Sequence[Target]) -> Pass:
        prompts_KE = self._encoder.prompts(np.stack([target.prototype_V for target in targets]))
        present_K = np.zeros(len(targets), bool)
        for index, target in enumerate(targets):
            if len(local_M4 := view.tile.local(target.drawn_M4)):
                log_sides_M2 = np.log(np.maximum(local_M4[:, 2:] - local_M4[:, :2], 1e-3))
                prompts_KE[index, self._encoder.size] = [*log_sides_M2.mean(0), 1]
                present_K[index] = view.tile.holds(target.drawn_M4).any()
        logits_QK, boxes_Q4, appearance_QA = self._engine.detect(view.maps, prompts_KE, present_K)
        boxes_Q4 = boxes_Q4.clip(0, 1)
        inside = np.flatnonzero(areas(boxes_Q4) > 1e-7)
        best_P = np.argsort(-logits_QK[inside], axis=None, stable=True)[: PAIRS_PER_QUERY * len(boxes_Q4)]
        row_P, class_P = np.divmod(best_P, len(targets))
        return Pass(view, targets, Candidates(logits_QK, boxes_Q4, appearance_QA), inside[row_P], class_P)

    def detections(self, one: Pass) -> Detections:
        if self._rescorer is None:
            return one.detections(one.logits_P)
        if one.targets[0].examples is None:  # nothing to compare with, so only the threshold is brought into line
            return one.detections(one.logits_P + _logit(RESCORED_THRESHOLD) - _logit(RAW_THRESHOLD))
        return one.detections(self._rescorer.logits(self.cues(one)))

    def cues(self, one: Pass) -> Cues:
        logits_QK, boxes_Q4, appearance_QA = one.candidates
        if appearance_QA is None:
            raise ValueError("a rescorer needs the appearance features of the small preset, which this model lacks")
        look, traits, classes = self._encoder.look, self._encoder.traits, []
        for target in one.targets:
            assert target.examples is not None
            vectors_NV = target.examples.vectors_NV
            vectors_NV = vectors_NV[:: math.ceil(len(vectors_NV) / MAX_EXEMPLARS)]
            drawn = one.view.tile.local(target.drawn_M4), bool(one.view.tile.holds(target.drawn_M4).any())
            classes.append(Exemplars(vectors_NV[:, look], vectors_NV[:, traits], target.prototype_V[look], *drawn))
        queries = Queries(logits_QK, boxes_Q4, appearance_QA, one.view.traits.measure(boxes_Q4))
        return pair_cues(queries, classes, one.query_P, one.class_P)


def _logit(score: float) -> float:
    return math.log(score / (1 - score))
