"""Stage 6, correct: drop the boxes that, encoded like an example, are closest to a negative one."""

import numpy as np

from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.head import HeadOutput
from lookalike.service.detection.pins import against
from lookalike.service.detection.prompts import Prompts, embed_boxes
from lookalike.service.detection.rescoring import TileDetections


def correct(
    detector: Detector, output: HeadOutput, scored: TileDetections, prompts: Prompts, threshold: float
) -> TileDetections:
    found, pins = scored.found.select(scored.found.scores_N >= threshold), prompts.pins
    for target in output.targets:
        negatives = Embeddings.joined(
            [
                marks.embeddings.select(against(marks, target.label, pins.looked_for) & (marks.scopes_N != "self"))
                for marks in (pins.marks, prompts.elsewhere)
            ]
        )
        if not negatives.size or not len(rows := np.flatnonzero(found.labels_N == target.label)):
            continue
        boxes = embed_boxes(detector, output.features, found.boxes_N4[rows])
        if target.is_named:
            (prototype_A,) = target.prototype.appearance_NA
            positive_M = boxes.appearance_NA @ prototype_A / np.linalg.norm(prototype_A)
        else:
            positive_M = _nearest(boxes, target.examples(detector.config.max_exemplars))
        refused_M = _nearest(boxes, negatives) >= positive_M
        found = found.select(np.delete(np.arange(len(found.labels_N)), rows[refused_M]))
    return scored._replace(found=found)


def _nearest(boxes: Embeddings, examples: Embeddings) -> np.ndarray:
    """[M]: the highest likeness to any of `examples`, in bounded memory."""
    parts = (examples.select(slice(start, start + 1024)) for start in range(0, examples.size, 1024))
    return np.max([boxes.likeness(part).max(1) for part in parts], 0)
