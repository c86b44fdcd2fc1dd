"""Encoded examples, gathered by label into the classes that the detector looks for."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.embeddings import NO_EMBEDDINGS, Embeddings, spread
from lookalike.service.detection.marks import NO_MARKS, Marks
from lookalike.service.detection.specimens import NO_SPECIMENS, Specimens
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

    def at_most(self, count: int) -> ClassExamples:
        if self.embeddings.size <= count:
            return self
        weights_N = self.weights_N[rows := spread(self.embeddings.size, count)]
        return ClassExamples.of(self.embeddings.select(rows), weights_N * self.weights_N.sum() / weights_N.sum())


class ClassList(NamedTuple):
    marks: Marks
    positives: dict[str, ClassExamples]
    """What would prompt the head: a label's examples of scope `class`, or else its corrections."""
    defined: frozenset[str]
    """The labels that have examples of scope `class`."""
    complete: frozenset[str] = frozenset()
    """The digests of the images on which every object is boxed."""
    names: tuple[str, ...] = ()
    """The classes to look for by name."""
    specimens: Specimens = NO_SPECIMENS

    @staticmethod
    def of(examples: Sequence[Example | StoredExample], embeddings: Embeddings) -> ClassList:
        return ClassList.from_marks(Marks.of(examples, embeddings))

    @staticmethod
    def from_marks(marks: Marks) -> ClassList:
        positives, defined = {}, set()
        for run in map(marks.select, marks.runs()):
            label, scope = run.labels_N[0], run.scopes_N[0]
            if not (run.negative_N[0] or scope == "self" or label in defined):  # `class` sorts first
                on_image = Counter(run.images_N)
                weights_N = np.array([1 / on_image[image] for image in run.images_N], np.float32)
                positives[label] = ClassExamples.of(run.embeddings, weights_N)
                defined |= {label} if scope == "class" else set()
        return ClassList(marks, positives, frozenset(defined))

    def without(self, sha256: str) -> ClassList:
        """As if that image had never been stored."""
        return ClassList.from_marks(self.marks.select(self.marks.images_N != sha256))._replace(
            complete=self.complete - {sha256},
            names=self.names,
            specimens=self.specimens.select(self.specimens.images_N != sha256),
        )

    def only(self, label: str, others: Collection[str]) -> ClassList:
        """With every negative but those of the `others`, which are classes of their own."""
        general_N = self.marks.negative_N & np.array([each not in others for each in self.marks.labels_N], bool)
        return ClassList.from_marks(self.marks.select(general_N | (self.marks.labels_N == label)))

    @property
    def labels(self) -> list[str]:
        """Of names, and of examples of any kind."""
        return sorted({*self.marks.labels_N, *self.names})

    @property
    def finds_nothing(self) -> bool:
        return not self.names and bool(self.marks.negative_N.all())

    @property
    def nbytes(self) -> int:
        parts = [self.marks.embeddings, *(each.prototype for each in self.positives.values())]
        return self.specimens.nbytes + sum(part.nbytes for part in parts)


NO_CLASSES = ClassList.from_marks(NO_MARKS)


class Target(NamedTuple):
    """A class that is looked for."""

    label: str
    prototype: Embeddings
    """One row. A class that is known by name has nothing but its prompt there, and no examples."""
    drawn: ClassExamples | None = None
    """Its examples on this image."""
    stored: ClassExamples | None = None
    assumed_sides_2: np.ndarray | None = None
    """Its objects' size, for the head and the zoom, although none was drawn on this image."""

    @staticmethod
    def of(label: str, drawn: ClassExamples | None, stored: ClassExamples | None) -> Target:
        sides = [each for each in (drawn, stored) if each]
        weights_N = np.array([each.weights_N.sum() for each in sides])
        means = Embeddings.joined([each.prototype for each in sides])
        return Target(label, means.mean(weights_N) if len(sides) > 1 else means, drawn, stored)

    def examples(self, most: int) -> Embeddings:
        parts = [each.embeddings for each in (self.drawn, self.stored) if each]
        joined = Embeddings.joined([part.select(spread(part.size, most)) for part in parts])
        return joined.select(spread(joined.size, most))

    @property
    def is_named(self) -> bool:
        return not (self.drawn or self.stored)

    @property
    def drawn_M4(self) -> np.ndarray:
        return (self.drawn.embeddings if self.drawn else NO_EMBEDDINGS).boxes_N4
