"""Encoded examples of every kind, as one table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.embeddings import NO_EMBEDDINGS, Embeddings
from lookalike.service.schema.messages import Example, StoredExample

THIS_IMAGE = ""
"""In place of a digest, for an example on the image of the request."""


class Marks(NamedTuple):
    """Aligned arrays. They are sorted, so that the order in which examples were given changes no bit of a result."""

    negative_N: np.ndarray
    labels_N: np.ndarray
    scopes_N: np.ndarray
    images_N: np.ndarray
    """The digest of the image that each was drawn on."""
    embeddings: Embeddings

    @staticmethod
    def of(examples: Sequence[Example | StoredExample], embeddings: Embeddings) -> Marks:
        images = [each.image_sha256 if isinstance(each, StoredExample) else THIS_IMAGE for each in examples]
        labels, scopes = [each.label for each in examples], [each.scope for each in examples]
        columns = [np.array([each.negative for each in examples], bool)]
        columns += [np.array(column, object) for column in (labels, scopes, images)]
        return Marks._make([*columns, embeddings])._sorted()

    @property
    def size(self) -> int:
        return len(self.labels_N)

    @property
    def boxes_N4(self) -> np.ndarray:
        return self.embeddings.boxes_N4

    @property
    def corrections(self) -> Marks:
        return self.select((self.scopes_N == "similar") | (self.negative_N & (self.scopes_N == "class")))

    def select(self, which: np.ndarray | slice) -> Marks:
        return Marks._make([*(array[which] for array in self[:-1]), self.embeddings.select(which)])

    def joined(self, other: Marks) -> Marks:
        if not (self.size and other.size):
            return self if self.size else other
        columns = map(np.concatenate, zip(self[:-1], other[:-1], strict=True))
        return Marks._make([*columns, Embeddings.joined([self.embeddings, other.embeddings])])._sorted()

    def on_this_image(self) -> Marks:
        return self._replace(images_N=np.full(self.size, THIS_IMAGE, object))

    def runs(self) -> list[slice]:
        """The rows of each sign, label and scope."""
        changes_N = np.any([column[1:] != column[:-1] for column in self[:3]], 0)
        starts = [0, *(np.flatnonzero(changes_N) + 1).tolist()]
        return list(map(slice, starts, [*starts[1:], self.size], strict=True)) if self.size else []

    def _sorted(self) -> Marks:
        """An example that was given twice counts once."""
        keys = zip(*(column.tolist() for column in self[:-1]), map(tuple, self.boxes_N4.tolist()), strict=True)
        row_of = {key: row for row, key in enumerate(keys)}
        return self.select(np.array([row_of[key] for key in sorted(row_of)], int))


NO_MARKS = Marks.of([], NO_EMBEDDINGS)
