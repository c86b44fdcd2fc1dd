"""The few examples whose crops were described, from which a classifier learns to tell classes apart."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.traits import Descriptors
from lookalike.service.detection.config import Classifying
from lookalike.service.detection.embeddings import NO_EMBEDDINGS, spread
from lookalike.service.schema.messages import StoredExample

BACKGROUND = ""
"""The label of what is no class. No example can have it."""


class Specimens(NamedTuple):
    """Aligned arrays."""

    negative_N: np.ndarray
    labels_N: np.ndarray
    images_N: np.ndarray
    crops_NV: np.ndarray
    descriptors: Descriptors

    @staticmethod
    def of(label: str, image: str, crops_NV: np.ndarray, descriptors: Descriptors) -> Specimens:
        labels_N, images_N = (np.full(descriptors.size, text, object) for text in (label, image))
        return Specimens(np.full(descriptors.size, label == BACKGROUND), labels_N, images_N, crops_NV, descriptors)

    @property
    def size(self) -> int:
        return len(self.labels_N)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.crops_NV, *self.descriptors))

    def select(self, which: np.ndarray) -> Specimens:
        return Specimens._make([*(array[which] for array in self[:-1]), self.descriptors.select(which)])

    @staticmethod
    def joined(parts: Sequence[Specimens]) -> Specimens:
        *columns, descriptors = zip(*([part for part in parts if part.size] or [NO_SPECIMENS]), strict=True)
        return Specimens._make([*map(np.concatenate, columns), Descriptors.joined(descriptors)])


NO_SPECIMENS = Specimens.of(BACKGROUND, "", np.zeros((0, 0), np.float32), NO_EMBEDDINGS.descriptors)


def worth_describing(examples: Sequence[StoredExample], rules: Classifying) -> list[int]:
    """Indices among the examples of one image: a few of each kind, whatever their order."""
    kinds = defaultdict(list)
    for index in sorted(range(len(examples)), key=lambda index: examples[index].box):
        if (example := examples[index]).scope != "self":
            kinds[example.negative, example.label, example.scope].append(index)
    most = min(rules.specimens_per_kind, max(1, rules.specimens_per_image // max(1, len(kinds))))
    return [indices[at] for indices in kinds.values() for at in spread(len(indices), most)]
