"""The one type for found objects, and the suppression of duplicates among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import iou


class Detections(NamedTuple):
    """Aligned arrays."""

    boxes_N4: np.ndarray
    """Normalised (x1, y1, x2, y2), inside the image."""
    scores_N: np.ndarray
    labels_N: np.ndarray
    """Of Python strings."""

    @staticmethod
    def merge(parts: Sequence[Detections]) -> Detections:
        """Best first."""
        empty = Detections(np.zeros((0, 4), np.float32), np.zeros(0), np.zeros(0, object))
        merged = Detections(*map(np.concatenate, zip(empty, *parts, strict=True)))
        return merged.select(np.argsort(-merged.scores_N, kind="stable"))

    def select(self, which: np.ndarray | slice) -> Detections:
        return Detections(*(array[which] for array in self))


class Suppression(NamedTuple):
    threshold: float = 0.3
    """The lowest score to keep."""
    duplicate_iou: float = 0.8
    """A box that overlaps a better one of its label by more than this is the same object again, and is dropped."""
    second_label_share: float = 0.5
    """One that so overlaps a better box of another label is a second guess at that object: it keeps this share of
    its score, so that it is rarely counted but still there at a low threshold."""

    def apply(self, found: Detections) -> Detections:
        """Best first."""
        boxes_N4, scores_N, labels_N = Detections.merge([found.select(found.scores_N >= self.threshold)])
        clash_NN = np.triu(iou(boxes_N4, boxes_N4) > self.duplicate_iou, 1)
        share_N = np.ones(len(scores_N))
        for index in np.flatnonzero(clash_NN.any(1)):
            if share_N[index]:
                worse = np.flatnonzero(clash_NN[index])
                allowed = np.where(labels_N[worse] == labels_N[index], 0, self.second_label_share)
                share_N[worse] = np.minimum(share_N[worse], allowed)
        return self.keep(Detections(boxes_N4, scores_N, labels_N), share_N)

    def keep(self, found: Detections, share_N: np.ndarray) -> Detections:
        """Each detection with that share of its score, if it is still enough. Best first."""
        scores_N = found.scores_N * share_N
        return Detections.merge(
            [found._replace(scores_N=scores_N).select((share_N > 0) & (scores_N >= self.threshold))]
        )
