"""One pass of the network's head: the boxes of one tile, scored against a group of classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.detr_vip.config import SIZE_WIDTH
from lookalike.models.overlap import areas
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.classes import Target
from lookalike.service.detection.config import Viewing
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.images import TileFeatures


class HeadOutput(NamedTuple):
    features: TileFeatures
    targets: Sequence[Target]
    logits_QK: np.ndarray
    boxes_Q4: np.ndarray
    """As fractions of the tile, inside it."""
    appearance_QA: np.ndarray | None
    query_P: np.ndarray
    """With `class_P`, the best pairs of a query and a target, best first."""
    class_P: np.ndarray

    @property
    def logits_P(self) -> np.ndarray:
        return self.logits_QK[self.query_P, self.class_P]

    def detections(self, logits_P: np.ndarray) -> Detections:
        labels_K = np.array([target.label for target in self.targets], object)
        boxes_P4 = self.features.tile.whole(self.boxes_Q4[self.query_P])
        return Detections(boxes_P4, sigmoid(logits_P.astype(np.float64)), labels_K[self.class_P])

    def boxes_above(self, score: float) -> np.ndarray:
        """[N, 4]: those that reach `score` for any class, as fractions of the image."""
        return self.features.tile.whole(self.boxes_Q4[sigmoid(self.logits_QK.max(1)) >= score])

    def sides_above(self, score: float, classes: list[int] | slice = slice(None)) -> np.ndarray:
        """[N, 2]: of the boxes that reach `score`, as fractions of the image."""
        boxes_N4 = self.boxes_Q4[sigmoid(self.logits_QK[:, classes].max(1)) >= score]
        return (boxes_N4[:, 2:] - boxes_N4[:, :2]) * self.features.tile.extent_2

    def far_off(self, rules: Viewing) -> np.ndarray:
        """[K]: the classes that are known from close-ups alone, and whose best box here is far smaller."""
        shown_K = np.array(
            [each.stored.usual_sides_2.prod() if each.stored and not each.drawn else 0 for each in self.targets]
        )
        best_K = areas(self.boxes_Q4[self.logits_QK.argmax(0)]) * self.features.tile.extent_2.prod()
        return (shown_K >= rules.close_up_area) & (best_K < rules.far_off_area * shown_K)


def run_head(detector: Detector, features: TileFeatures, targets: Sequence[Target]) -> HeadOutput:
    sizes_K3, present_K = np.zeros((len(targets), SIZE_WIDTH)), np.zeros(len(targets), bool)
    for index, target in enumerate(targets):
        if len(local_M4 := features.tile.local(target.drawn_M4)):
            log_sides_M2 = np.log(np.maximum(local_M4[:, 2:] - local_M4[:, :2], 1e-3))
            sizes_K3[index] = [*log_sides_M2.mean(0), 1]
            present_K[index] = features.tile.holds(target.drawn_M4).any()
        elif target.assumed_sides_2 is not None:
            sizes_K3[index] = [*np.log(target.assumed_sides_2 / features.tile.extent_2), 1]
    prompts_KE = detector.to_prompts(Embeddings.joined([target.prototype for target in targets]), sizes_K3)
    logits_QK, boxes_Q4, appearance_QA = detector.engine.detect(features.maps, prompts_KE, present_K)

    boxes_Q4 = boxes_Q4.clip(0, 1)
    inside = np.flatnonzero(areas(boxes_Q4) > 1e-7)
    most = detector.config.pairs_per_query * len(boxes_Q4)
    row_P, class_P = np.divmod(np.argsort(-logits_QK[inside], axis=None, stable=True)[:most], len(targets))
    return HeadOutput(features, targets, logits_QK, boxes_Q4, appearance_QA, inside[row_P], class_P)
