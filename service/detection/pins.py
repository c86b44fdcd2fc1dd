"""Pin: what the user said of a box on this image holds, whatever the network makes of it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import best_iou
from lookalike.service.detection.config import Pinning
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.marks import Marks
from lookalike.service.schema.overruling import against


class Pins(NamedTuple):
    marks: Marks
    """Those on this image."""
    looked_for: Collection[str]
    """A negative of any other label says "none of these", whatever its box is taken for."""
    complete: Collection[str] = ()
    """The labels whose every object is among `marks`."""


def pin(found: Detections, pins: Pins, rules: Pinning) -> Detections:
    """Best first. Each positive comes back as drawn with a score of 1, in place of the network's box."""
    marks, boxes_N4 = pins.marks, found.boxes_N4
    drawn = marks.select(~marks.negative_N)
    gone_N = best_iou(boxes_N4, drawn.boxes_N4) > rules.same_box_iou
    for label in set(found.labels_N):
        rows = np.flatnonzero(found.labels_N == label)
        gone_N[rows] |= label in pins.complete
        gone_N[rows] |= best_iou(boxes_N4[rows], drawn.boxes_N4[drawn.labels_N == label]) >= rules.same_object_iou
        gone_N[rows] |= _ruled_out(found.select(rows), marks, against(marks, label, pins.looked_for), rules)
    # One box may have been given in several scopes.
    row_of = {(label, *box): row for row, (label, box) in enumerate(zip(drawn.labels_N, drawn.boxes_N4, strict=True))}
    rows = np.array([row_of[key] for key in sorted(row_of)], int)
    given = Detections(drawn.boxes_N4[rows], np.ones(len(rows)), drawn.labels_N[rows])
    return Detections.merge([given, found.select(~gone_N)])


def _ruled_out(found: Detections, marks: Marks, against_M: np.ndarray, rules: Pinning) -> np.ndarray:
    """A negative is often a badly placed box on a true object, so it removes only boxes that are much the same.

    One of scope `self` that has no such box was drawn by hand, and removes the object that it goes round.
    """
    alone_M4 = marks.boxes_N4[against_M & (marks.scopes_N == "self")]
    by_hand_M = best_iou(alone_M4, found.boxes_N4[found.scores_N >= rules.shown_score]) <= rules.copied_iou
    same_box_N = best_iou(found.boxes_N4, marks.boxes_N4[against_M]) > rules.same_box_iou
    return same_box_N | (best_iou(found.boxes_N4, alone_M4[by_hand_M]) >= rules.same_object_iou)
