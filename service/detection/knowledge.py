"""All that detection takes from a prompt set."""

from collections.abc import Mapping
from typing import NamedTuple

from lookalike.service.detection.classes import NO_CLASSES, ClassList


class SetKnowledge(NamedTuple):
    classes: ClassList = NO_CLASSES
    thresholds: Mapping[str, float] = {}
    """Those that the user gave."""
    learnt_thresholds: Mapping[str, float] = {}

    @property
    def nbytes(self) -> int:
        return self.classes.nbytes


NOTHING_KNOWN = SetKnowledge()
