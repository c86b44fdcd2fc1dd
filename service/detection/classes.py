"""Encoded examples, gathered by label into the classes that the detector looks for."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lookalike.service.schema.messages import Example, StoredExample


class ClassExamples(NamedTuple):
    vectors_NV: np.ndarray
    """One row for each example."""
    weights_N: np.ndarray
    """The rows of one image share a weight of 1, so that a crowded image does not outvote the rest."""

    def prototype(self) -> np.ndarray:
        return self.weights_N @ self.vectors_NV / self.weights_N.sum()

    def joined(self, other: ClassExamples | None) -> ClassExamples:
        return self if other is None else ClassExamples(*map(np.concatenate, zip(self, other, strict=True)))


class ClassList(NamedTuple):
    positives: dict[str, ClassExamples]
    negatives: dict[str, ClassExamples]
    prototypes_KV: np.ndarray
    """Of `positives`, in their order."""

    @classmethod
    def of(cls, examples: Sequence[Example | StoredExample], vectors: Sequence[np.ndarray] | np.ndarray) -> Self:
        """Sorted throughout, so that the order in which examples were given changes no bit of a result."""
        rows: dict[tuple[bool, str], dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
        for index in sorted(range(len(examples)), key=lambda index: _sort_key(examples[index])):
            example = examples[index]
            rows[example.negative, example.label][_image_of(example)].append(vectors[index])
        positives: dict[str, ClassExamples] = {}
        negatives: dict[str, ClassExamples] = {}
        for (negative, label), by_image in rows.items():
            weights = [1 / len(group) for group in by_image.values() for _ in group]
            stacked = np.stack([vector for group in by_image.values() for vector in group])
            (negatives if negative else positives)[label] = ClassExamples(stacked, np.array(weights, np.float32))
        return cls(positives, negatives, np.array([group.prototype() for group in positives.values()], np.float32))

    @property
    def nbytes(self) -> int:
        groups = [*self.positives.values(), *self.negatives.values()]
        return self.prototypes_KV.nbytes + sum(group.vectors_NV.nbytes for group in groups)


def _image_of(example: Example | StoredExample) -> str:
    return example.image_sha256 if isinstance(example, StoredExample) else ""


def _sort_key(example: Example | StoredExample) -> tuple[str, str, list[float]]:
    return example.label, _image_of(example), example.box
