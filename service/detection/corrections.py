"""Correct: move the scores of the boxes that look like a correction, on this image or in the set."""

from collections.abc import Container, Sequence

import numpy as np

from lookalike.models.corrections.cues import Evidence
from lookalike.models.corrections.scene import Scene
from lookalike.models.overlap import best_iou, overlapping
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.classes import Target
from lookalike.service.detection.config import Correcting
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings, spread
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.marks import THIS_IMAGE
from lookalike.service.detection.prompts import Prompts, embed_at_zoom
from lookalike.service.detection.rescoring import logit
from lookalike.service.detection.scans import Scan
from lookalike.service.schema.overruling import against


def correct(detector: Detector, image: EncodedImage, scan: Scan, targets: Sequence[Target], prompts: Prompts) -> Scan:
    if not prompts.corrections.size:
        return scan
    found, origin = scan.described, logit(detector.default_threshold)
    scores_N, labels = scan.found.scores_N.copy(), set(found.labels_N)
    new_labels = {target.label for target in prompts.targets} - prompts.defined - {target.label for target in targets}
    for target in (target for target in targets if target.label in labels):
        rows = np.flatnonzero(found.labels_N == target.label)
        own = found.select(rows := rows[np.argsort(-found.scores_N[rows], stable=True)])
        if evidence := _evidence(detector, image, scan, own, target, prompts, new_labels):
            scene = Scene(own.boxes_N4, logit(own.scores_N) - origin, scan.descriptors.select(rows))
            logits_N = scene.logits_N + detector.corrector.shifts(scene, evidence)
            scores_N[rows] = sigmoid(without_new_duplicates(scene, logits_N, detector.config.correcting) + origin)
    return scan.with_scores(scores_N)


def _evidence(
    detector: Detector,
    image: EncodedImage,
    scan: Scan,
    own: Detections,
    target: Target,
    prompts: Prompts,
    new_labels: Container[str],
) -> Evidence | None:
    """None if no correction speaks of the class, whose boxes are `own`. See `relabelling.py` for `new_labels`."""
    marks, config = prompts.corrections, detector.config
    here_M, for_M = marks.images_N == THIS_IMAGE, ~marks.negative_N & (marks.labels_N == target.label)
    against_M = against(marks, target.label, prompts.pins.looked_for)
    # To give one of its boxes another label is to say "not this".
    others = np.flatnonzero(here_M & ~marks.negative_N & ~for_M)
    shown_N4 = own.boxes_N4[own.scores_N >= detector.default_threshold]
    against_M[others] = best_iou(marks.boxes_N4[others], shown_N4) > config.pinning.same_box_iou
    if target.label in prompts.defined:
        against_M |= ~here_M & ~marks.negative_N & np.array([each in new_labels for each in marks.labels_N], bool)
    for_M &= target.label in prompts.defined
    if not (for_M | against_M).any():
        return None

    def part(examples: Embeddings, rows: np.ndarray, *, here: bool, negative: bool, corrects: bool) -> Evidence:
        examples = examples.select(rows[spread(len(rows), config.correcting.max_marks)])
        if here and (scan.zoom.level or image.is_stretched) and examples.size:
            examples = embed_at_zoom(detector, image, scan.zoom, examples)
        flags = (np.full(examples.size, flag) for flag in (negative, here, corrects))
        return Evidence(examples.descriptors, examples.boxes_N4, *flags)

    parts = []
    for here, shown in ((True, target.drawn), (False, target.stored)):
        for negative, which_M in ((False, for_M), (True, against_M)):
            rows = np.flatnonzero(which_M & (here_M == here))
            parts.append(part(marks.embeddings, rows, here=here, negative=negative, corrects=True))
        if shown:
            rows = np.arange(shown.embeddings.size)
            parts.append(part(shown.embeddings, rows, here=here, negative=False, corrects=False))
    return Evidence.joined(parts)


def without_new_duplicates(scene: Scene, logits_N: np.ndarray, rules: Correcting) -> np.ndarray:
    """`logits_N`, but a box that was raised falls back if a better one holds its place."""
    order = np.argsort(-np.where(scene.logits_N >= 0, logits_N + 100 * (logits_N >= 0), logits_N), stable=True)
    better_P, worse_P = overlapping(scene.boxes_N4[order], scene.boxes_N4[order], rules.duplicate_iou)
    beaten, logits_N = order[worse_P[better_P < worse_P]], logits_N.copy()
    logits_N[beaten] = np.minimum(logits_N, scene.logits_N)[beaten]
    return logits_N
