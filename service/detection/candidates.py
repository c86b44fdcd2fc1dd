"""Boxes of things that differ from each other, for the tower to name. They do not depend on the names."""

from functools import partial

import numpy as np

from lookalike.models.overlap import areas, iou
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.config import Naming
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import unit
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.prompts import embed_boxes
from lookalike.service.detection.tiles import centres_inside


def find_candidates(
    detector: Detector, image: EncodedImage, region_4: np.ndarray, people_N4: np.ndarray | None = None
) -> Detections:
    """Of the boxes for all the names that the detector knows, which also fall on things that it has no name for.

    With `people_N4`, only boxes that touch one of them, and are not one of them.
    """
    key = find_candidates, image.sha256, region_4.tobytes(), None if people_N4 is None else people_N4.tobytes()
    return detector.results.get_or_make(key, partial(_find, detector, image, region_4, people_N4))


def _find(detector: Detector, image: EncodedImage, region_4: np.ndarray, people_N4: np.ndarray | None) -> Detections:
    if not len(prompts_KE := detector.class_names.all_prompts_KE):
        return Detections.merge([])
    logits_QK, boxes_Q4, appearance_QA = detector.engine.detect(image.maps, prompts_KE, np.zeros(len(prompts_KE), bool))
    boxes_Q4 = boxes_Q4.clip(0, 1)
    if appearance_QA is None:
        appearance_QA = embed_boxes(detector, image.whole, boxes_Q4).appearance_NA
    usable_Q = centres_inside(boxes_Q4, region_4[None])[:, 0] & (areas(boxes_Q4) > 1e-6)
    if people_N4 is not None:
        overlap_Q = iou(boxes_Q4, people_N4).max(1)
        usable_Q &= (overlap_Q > 0) & (overlap_Q < detector.config.naming.same_object_iou)
    found = Detections(boxes_Q4, sigmoid(logits_QK.max(1)) * usable_Q, np.full(len(boxes_Q4), "", object))
    return found.select(varied(found, unit(appearance_QA), detector.config.naming))


def varied(found: Detections, appearance_NA: np.ndarray, rules: Naming) -> np.ndarray:
    """The rows of good boxes, each of which counts for less if it looks like one that was taken before it."""
    worth_N = found.scores_N * areas(found.boxes_N4) ** rules.area_power
    likeness_N, rows = np.zeros(len(worth_N)), list[int]()
    while len(rows) < rules.candidates and worth_N.any():
        rows.append(row := int((worth_N * (1.01 - likeness_N) ** rules.novelty_power).argmax()))
        worth_N = worth_N * (iou(found.boxes_N4[[row]], found.boxes_N4)[0] < rules.same_object_iou)
        likeness_N = np.maximum(likeness_N, appearance_NA @ appearance_NA[row])
    return np.array(rows, int)
