"""Encoded examples, gathered by label into the classes that the detector looks for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lookalike.service.detection.embeddings import NO_EMBEDDINGS, Embeddings
from lookalike.service.schema.messages import Example, StoredExample


class ClassExamples(NamedTuple):
    embeddings: Embeddings
    weights_N: np.ndarray
    """The examples of one image share a weight of 1, so that a crowded image does not outvote the rest."""
    prototype: Embeddings
    """Their weighted mean."""
    usual_sides_2: np.ndarray

    @staticmethod
    def of(embeddings: Embeddings, weights_N: np.ndarray) -> ClassExamples:
        sides_N2 = embeddings.boxes_N4[:, 2:] - embeddings.boxes_N4[:, :2]
        return ClassExamples(embeddings, weights_N, embeddings.mean(weights_N), np.median(sides_N2, 0))

    def joined(self, other: ClassExamples | None) -> ClassExamples:
        if other is None:
            return self
        embeddings = Embeddings.joined([self.embeddings, other.embeddings])
        return ClassExamples.of(embeddings, np.concatenate([self.weights_N, other.weights_N]))


class ClassList(NamedTuple):
    positives: dict[str, ClassExamples]
    negatives: dict[str, ClassExamples]

    @classmethod
    def of(cls, examples: Sequence[Example | StoredExample], embeddings: Embeddings) -> Self:
        """Sorted throughout, so that the order in which examples were given changes no bit of a result."""
        rows, classes = defaultdict[tuple[bool, str], list[int]](list), cls({}, {})
        for index in sorted(range(len(examples)), key=lambda index: _sort_key(examples[index])):
            rows[examples[index].negative, examples[index].label].append(index)
        for (negative, label), indices in rows.items():
            on_image = Counter(images := [_image_of(examples[index]) for index in indices])
            weights_N = np.array([1 / on_image[image] for image in images], np.float32)
            side = classes.negatives if negative else classes.positives
            side[label] = ClassExamples.of(embeddings.select(indices), weights_N)
        return classes

    @property
    def nbytes(self) -> int:
        groups = [*self.positives.values(), *self.negatives.values()]
        return sum(group.embeddings.nbytes + group.prototype.nbytes for group in groups)


NO_CLASSES = ClassList.of([], NO_EMBEDDINGS)


class Target(NamedTuple):
    """A class that is looked for."""

    label: str
    prototype: Embeddings
    """One row. A class that is known by name has nothing but its prompt there, and no examples."""
    drawn: ClassExamples | None = None
    """Its examples on this image."""
    stored: ClassExamples | None = None

    @staticmethod
    def of(label: str, drawn: ClassExamples, stored: ClassExamples | None) -> Target:
        return Target(label, drawn.joined(stored).prototype, drawn, stored)

    @property
    def examples(self) -> Embeddings:
        return Embeddings.joined([each.embeddings for each in (self.drawn, self.stored) if each])

    @property
    def is_named(self) -> bool:
        return not (self.drawn or self.stored)

    @property
    def drawn_M4(self) -> np.ndarray:
        return (self.drawn.embeddings if self.drawn else NO_EMBEDDINGS).boxes_N4


def _image_of(example: Example | StoredExample) -> str:
    return example.image_sha256 if isinstance(example, StoredExample) else ""


def _sort_key(example: Example | StoredExample) -> tuple[str, str, list[float]]:
    return example.label, _image_of(example), example.box
