"""The latest word on a box stands, so that a mistake is put right by marking its box again.

The page follows the same rule as the user draws: `supersedes` in results.js, which a test holds to this one.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lookalike.models.overlap import best_iou
from lookalike.service.schema.messages import Example, StoredExample

SAME_BOX_IOU = 0.7


class Said(Protocol):
    """Examples on one image."""

    @property
    def negative_N(self) -> np.ndarray: ...
    @property
    def labels_N(self) -> np.ndarray: ...
    @property
    def boxes_N4(self) -> np.ndarray: ...


class Columns(NamedTuple):
    negative_N: np.ndarray
    labels_N: np.ndarray
    boxes_N4: np.ndarray

    @staticmethod
    def of(examples: Sequence[Example | StoredExample]) -> Columns:
        return Columns(
            np.array([each.negative for each in examples], bool),
            np.array([each.label for each in examples], object),
            np.array([each.box for each in examples], float).reshape(-1, 4),
        )


def against(said: Said, label: str, classes: Collection[str]) -> np.ndarray:
    """[N]: which are negatives that speak of `label`. One whose label is no class says "none of these"."""
    return said.negative_N & np.array([each == label or each not in classes for each in said.labels_N], bool)


def overruled(old: Said, new: Said, classes: Collection[str], same_box_iou: float) -> np.ndarray:
    """[N]: which of `old` go. A positive replaces any other, and a negative and a positive that it speaks of clash."""
    gone_N = np.zeros(len(old.labels_N), bool)

    def clash(old_N: np.ndarray, new_M: np.ndarray) -> None:
        gone_N[old_N] |= best_iou(old.boxes_N4[old_N], new.boxes_N4[new_M]) > same_box_iou

    clash(~old.negative_N, ~new.negative_N)
    if new.negative_N.any():
        for label in set(old.labels_N[~old.negative_N]):
            clash(~old.negative_N & (old.labels_N == label), against(new, label, classes))
    if old.negative_N.any():
        for label in set(new.labels_N[~new.negative_N]):
            clash(against(old, label, classes), ~new.negative_N & (new.labels_N == label))
    return gone_N
