"""Relabel: a label that has only corrections takes no box that another class keeps.

Its corrections prompt the network, which finds the old class's objects too, with scores that do not compare with those
of another pass. So they also count against the old class, and a box changes its label only if that lets it go.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import best_iou
from lookalike.service.detection.classes import Target
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.prompts import Prompts


class Pass(NamedTuple):
    """What one group of classes found."""

    uncorrected: Detections
    corrected: Detections


def new_labels_apart(prompts: Prompts) -> tuple[list[Target], list[Target]]:
    """Last, those with nothing but corrections on this image, which would move the scores of classes in their pass."""
    apart: tuple[list[Target], list[Target]] = [], []
    for target in prompts.targets:
        apart[target.label not in prompts.defined and not target.stored].append(target)
    return apart


def hand_over(detector: Detector, passes: Sequence[Pass], prompts: Prompts) -> list[Detections]:
    """The corrected boxes of each pass, less those that a new label may not take."""
    config, parts = detector.config, [each.corrected for each in passes]
    same_iou = config.suppression.across_passes_iou

    def shown(others: Sequence[Detections]) -> np.ndarray:
        boxes_N4, scores_N, labels_N = Detections.merge(others)
        defined_N = np.array([label in prompts.defined for label in labels_N], bool)
        return boxes_N4[defined_N & (scores_N >= detector.default_threshold)]

    new = {target.label: target for target in prompts.targets if target.label not in prompts.defined}
    for index, found in enumerate(parts):
        if not (labels := new.keys() & set(found.labels_N)):
            continue
        others = [*passes[:index], *passes[index + 1 :]]
        before_N4, kept_N4 = shown([each.uncorrected for each in others]), shown([each.corrected for each in others])
        allowed_N = np.ones(len(found.labels_N), bool)
        for label in labels:
            rows, given_M4 = np.flatnonzero(found.labels_N == label), new[label].drawn_M4
            boxes_N4 = found.boxes_N4[rows]
            free_N = best_iou(boxes_N4, kept_N4) <= same_iou
            # A label that was only ever given to boxes on show asks for no new ones.
            if not new[label].stored and (best_iou(given_M4, before_N4) > config.pinning.same_box_iou).all():
                free_N &= best_iou(boxes_N4, before_N4) > same_iou
            allowed_N[rows] = free_N | (best_iou(boxes_N4, given_M4) >= config.pinning.same_object_iou)
        parts[index] = found.select(allowed_N)
    return parts
