"""What is kept of an example, and its form in a store."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.traits import COLOUR, Descriptors

EMBEDDING_FORMAT = 7
"""Raise this when a field, or the pixels that it comes from, changes: stored examples are then encoded again."""

COLOUR_WEIGHT = 0.5


class Embeddings(NamedTuple):
    """Aligned float32 arrays, with a row for each example."""

    semantic_ND: np.ndarray
    """The learned part of its prompt."""
    appearance_NA: np.ndarray
    """The frozen tower's features in its box. A Swin model has none, and repeats `semantic_ND`."""
    traits_NR: np.ndarray
    """Colour and shape, measured on the pixels."""
    boxes_N4: np.ndarray
    fits_N4: np.ndarray
    """How the network's own box for the object differs: see `box_fit.py`. Only stored examples have it."""
    own_scores_N1: np.ndarray
    """The network's score for that box, or 0."""

    @property
    def size(self) -> int:
        return len(self.boxes_N4)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    @property
    def descriptors(self) -> Descriptors:
        return Descriptors(unit(self.appearance_NA), self.traits_NR)

    def select(self, which: np.ndarray | slice | list[int]) -> Embeddings:
        return Embeddings(*(array[which] for array in self))

    def mean(self, weights_N: np.ndarray) -> Embeddings:
        """One row."""
        return Embeddings(*((weights_N @ array / weights_N.sum())[None] for array in self))

    def likeness(self, other: Embeddings) -> np.ndarray:
        """[N, M]: the cosine of two examples' appearance, less any difference in colour."""
        colour_gap_NM3 = self.traits_NR[:, None, COLOUR] - other.traits_NR[:, COLOUR]
        cosine_NM = unit(self.appearance_NA) @ unit(other.appearance_NA).T
        return cosine_NM - COLOUR_WEIGHT * np.linalg.norm(colour_gap_NM3, axis=-1)

    def packed(self) -> np.ndarray:
        """A flat row for each example, which starts with the width of each field."""
        widths_NF = np.tile([array.shape[1] for array in self], (self.size, 1))
        return np.concatenate([widths_NF, *self], 1, dtype=np.float32)

    @staticmethod
    def unpacked(rows_NV: np.ndarray) -> Embeddings:
        if not len(rows_NV):
            return NO_EMBEDDINGS
        widths_NF, values_NV = np.split(rows_NV, [len(Embeddings._fields)], 1)
        return Embeddings(*np.split(values_NV, widths_NF[0, :-1].astype(int).cumsum(), 1))

    @staticmethod
    def packed_length(row_V: np.ndarray) -> int:
        """Of the packed row with which this vector starts."""
        return len(Embeddings._fields) + int(row_V[: len(Embeddings._fields)].sum())

    @staticmethod
    def joined(parts: Sequence[Embeddings]) -> Embeddings:
        parts = [part for part in parts if part.size]
        return Embeddings(*map(np.concatenate, zip(*parts, strict=True))) if parts else NO_EMBEDDINGS


NO_EMBEDDINGS = Embeddings(*(np.zeros((0, width), np.float32) for width in (0, 0, 0, 4, 4, 1)))


def spread(size: int, most: int) -> np.ndarray:
    """At most so many of `size` rows, from the first to the last."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)


def unit(vectors_NV: np.ndarray) -> np.ndarray:
    return vectors_NV / np.linalg.norm(vectors_NV, axis=-1, keepdims=True).clip(1e-12)
