"""What a reviewed image teaches a prompt set, whichever tool it was reviewed in."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import best_iou
from lookalike.service.schema.messages import Detection, Example
from lookalike.service.schema.overruling import SAME_BOX_IOU

KEPT_IOU = 0.5
MOVED_IOU = 0.2
"""A box that overlaps an object of its class so much was put right. It looks like the object, so is no negative."""


class Lesson(NamedTuple):
    examples: list[Example]
    added: int
    """How many of the objects the set did not find."""
    deleted: int
    """How many of the set's boxes are on no object of their class."""


def lesson(objects: Sequence[Example], found: Sequence[Detection], checked: Collection[str]) -> Lesson:
    """`found` is what the set now finds on the image. `objects` has all there are of the `checked` classes."""
    negatives, added, deleted = list[Example](), 0, 0
    for label in sorted({each.label for each in objects} | {each.label for each in found}):
        own = [each for each in found if each.label == label]
        true_M4, found_N4 = (_boxes([each for each in side if each.label == label]) for side in (objects, own))
        added += int((best_iou(true_M4, found_N4) < KEPT_IOU).sum())
        for each, iou in zip(own, best_iou(found_N4, true_M4), strict=True) if label in checked else []:
            deleted += iou < KEPT_IOU
            if iou < MOVED_IOU:
                negatives.append(Example(label=label, box=each.box, negative=True))
            elif each.score == 1 and iou <= SAME_BOX_IOU:  # a stored example that the store would keep
                negatives.append(Example(label=label, box=each.box, negative=True, scope="self"))
    return Lesson([*objects, *negatives], added, int(deleted))


def _boxes(marks: Sequence[Example | Detection]) -> np.ndarray:
    return np.array([each.box for each in marks], float).reshape(-1, 4)
