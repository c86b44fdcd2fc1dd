"""Names that the detector does not know: the tower names a few boxes, and the surest of those prompt the detector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.everyday import thing_sentence
from lookalike.models.overlap import iou
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.traits import Descriptors
from lookalike.service.detection.candidates import find_candidates
from lookalike.service.detection.classes import ClassExamples, Target
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.merging import distinct
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import embed_boxes
from lookalike.service.detection.scans import Scan, scan
from lookalike.service.detection.tiles import Zoom
from lookalike.service.text.matching import Fit
from lookalike.service.text.vocabulary import plain


class Sighting(NamedTuple):
    """What the tower made of an image's candidates, for one name."""

    target: Target
    """With the surest candidates as its examples."""
    candidates: Embeddings
    probabilities_N: np.ndarray
    leads: bool
    """Whether no other name of the request fits its surest candidate better."""


def sight_names(detector: Detector, image: EncodedImage, labels: Sequence[str], region_4: np.ndarray) -> list[Sighting]:
    return name_boxes(detector, image, labels, find_candidates(detector, image, region_4)) if labels else []


def name_boxes(detector: Detector, image: EncodedImage, labels: Sequence[str], boxes: Detections) -> list[Sighting]:
    rules, tower, (boxes_N4, scores_N, _) = detector.config.naming, detector.tower, boxes
    if not len(boxes_N4):
        return []
    sentences_KD = tower.read([thing_sentence(plain(label)) for label in labels])
    pictures_ND = detector.thing_crops.describe(image, boxes_N4)
    fit = Fit.of(pictures_ND, sentences_KD, tower.things_RD, rules.same_meaning, tower.kinds_of(labels))
    logits_NK = rules.logit_weight * fit.logits_NK + rules.lead_weight * fit.leads_NK + rules.bias
    behind_NK = fit.logits_NK - fit.logits_NK.max(1, keepdims=True)
    probabilities_NK = sigmoid(logits_NK + rules.box_weight * np.log(scores_N)[:, None]) * np.exp(behind_NK / 2)

    candidates, sightings = embed_boxes(detector, image.whole, boxes_N4), []
    for label, own_N, behind_N in zip(labels, probabilities_NK.T, behind_NK.T, strict=True):
        rows = np.argsort(-own_N, stable=True)[
            : min(rules.examples, (own_N >= rules.example_share * own_N.max()).sum())
        ]
        examples = ClassExamples.of(candidates.select(rows), np.full(len(rows), 1 / len(rows), np.float32))
        sightings.append(Sighting(Target.of(label, examples, None), candidates, own_N, behind_N[rows[0]] == 0))
    return sightings


def scan_sighting(
    detector: Detector,
    image: EncodedImage,
    sighting: Sighting,
    threshold: float,
    region_4: np.ndarray,
    budget: TileBudget,
) -> Scan:
    """No box scores more than the surest candidate. A name that is probably absent gets no pass of the head."""
    rules, (target, candidates, own_N, leads) = detector.config.naming, sighting
    named = Detections(
        candidates.boxes_N4, own_N * (1 - rules.detector_share), np.full(len(own_N), target.label, object)
    )
    descriptors = Descriptors(candidates.descriptors.appearance_NA.astype(np.float16), candidates.traits_NR)
    if not leads or own_N.max() < rules.least_probability:
        return _ordered(Scan(named, descriptors, Zoom(), False, 0), rules.same_object_iou)
    seen = scan(detector, image, [target], threshold, region_4, budget)
    found = seen.described
    scores_M = own_N.max() * found.scores_N**rules.score_power
    same_NM = iou(named.boxes_N4, found.boxes_N4) > rules.same_box_iou
    named = named._replace(scores_N=named.scores_N + rules.detector_share * (same_NM * scores_M).max(1, initial=0))
    others_M = ~same_NM.any(0)
    both = Detections(*map(np.concatenate, zip(named, found._replace(scores_N=scores_M).select(others_M), strict=True)))
    descriptors = Descriptors.joined([descriptors, seen.descriptors.select(others_M)])
    return _ordered(seen._replace(found=both, descriptors=descriptors), rules.same_object_iou)


def _ordered(seen: Scan, most_iou: float) -> Scan:
    """Best first, with each object once."""
    order = np.argsort(-seen.found.scores_N, stable=True)
    order = order[distinct(seen.found.boxes_N4[order], most_iou)]
    return seen._replace(found=seen.found.select(order), descriptors=seen.descriptors.select(order))
