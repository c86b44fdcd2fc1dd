"""The one type for found objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.tiles import centres_inside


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

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def select(self, which: np.ndarray | slice) -> Detections:
        return Detections(*(array[which] for array in self))

    def within(self, region_4: np.ndarray) -> Detections:
        return self.select(centres_inside(self.boxes_N4, region_4[None])[:, 0])
