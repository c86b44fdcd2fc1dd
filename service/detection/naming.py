"""Names that the detector does not know: the tower names its boxes, and the surest of those prompt the detector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import iou
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.traits import Descriptors
from lookalike.service.detection.candidates import find_candidates
from lookalike.service.detection.classes import ClassExamples, Target
from lookalike.service.detection.config import Naming
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.merging import distinct
from lookalike.service.detection.patches import Cues, Patches, see_patches
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import embed_boxes
from lookalike.service.detection.scans import Scan, scan
from lookalike.service.detection.tiles import Zoom


class Sighting(NamedTuple):
    """What the tower made of an image's candidates, for one name."""

    target: Target
    """With the surest candidates as its examples."""
    candidates: Embeddings
    probabilities_N: np.ndarray
    lead: float
    behind: float
    """The `Cues` of the surest."""
    patches: Patches
    labels: Sequence[str]
    """All the open names of the request."""


def sight_names(detector: Detector, image: EncodedImage, labels: Sequence[str], region_4: np.ndarray) -> list[Sighting]:
    return name_boxes(detector, image, labels, find_candidates(detector, image, region_4), region_4) if labels else []


def name_boxes(
    detector: Detector, image: EncodedImage, labels: Sequence[str], boxes: Detections, region_4: np.ndarray
) -> list[Sighting]:
    rules, (boxes_N4, scores_N, _) = detector.config.naming, boxes
    if not len(boxes_N4):
        return []
    patches = see_patches(detector, image, region_4)
    cues = patches.name(detector, boxes_N4, labels)
    candidates, sightings = embed_boxes(detector, image.whole, boxes_N4), []
    for column, (label, own_N) in enumerate(zip(labels, _probabilities(cues, scores_N, rules).T, strict=True)):
        count = min(rules.examples, (own_N >= rules.example_share * own_N.max()).sum())
        rows = np.argsort(-own_N, stable=True)[:count]
        target = Target.of(
            label, ClassExamples.of(candidates.select(rows), np.full(count, 1 / count, np.float32)), None
        )
        lead, behind = cues.leads_NK[rows[0], column], cues.behind_NK[rows[0], column]
        sightings.append(Sighting(target, candidates, own_N, lead, behind, patches, labels))
    return sightings


def _probabilities(cues: Cues, scores_N: np.ndarray, rules: Naming) -> np.ndarray:
    """[N, K]. The tower alone says whether a thing is there, as the detector may doubt every box of an odd one."""
    leads_NK, behind_NK, contrasts_NK = cues
    logits_NK = rules.lead_weight * leads_NK + rules.logit_weight * contrasts_NK + rules.bias
    merits_NK = sigmoid(logits_NK + rules.box_weight * np.log(scores_N)[:, None])
    merits_NK *= np.exp(rules.behind_weight * behind_NK)
    there_K = sigmoid((leads_NK + behind_NK).max(0) - rules.even_lead)
    return there_K * merits_NK * merits_NK.max(0) ** (rules.merit_power - 1)


def scan_sighting(
    detector: Detector,
    image: EncodedImage,
    sighting: Sighting,
    threshold: float,
    region_4: np.ndarray,
    budget: TileBudget,
) -> Scan:
    """No box scores more than the surest candidate. A name that is probably absent gets no pass of the head."""
    rules, (target, candidates, own_N, *_) = detector.config.naming, sighting
    named = Detections(
        candidates.boxes_N4, own_N * (1 - rules.detector_share), np.full(len(own_N), target.label, object)
    )
    descriptors = Descriptors(candidates.descriptors.appearance_NA.astype(np.float16), candidates.traits_NR)
    if sighting.behind < -rules.most_behind or own_N.max() < rules.least_probability:
        return _ordered(Scan(named, descriptors, Zoom(), False, 0), rules.same_object_iou)
    seen = scan(detector, image, [target], threshold, region_4, budget)
    found = seen.described
    scores_M = own_N.max() * found.scores_N**rules.score_power * _agreement(detector, sighting, found.boxes_N4)
    same_NM = iou(named.boxes_N4, found.boxes_N4) > rules.same_box_iou
    boxes_N4, scores_N = named.boxes_N4.copy(), named.scores_N.copy()
    for row in np.flatnonzero(same_NM.any(1)):
        best = (same_NM[row] * scores_M).argmax()
        boxes_N4[row] = (boxes_N4[row] + found.boxes_N4[best]) / 2
        scores_N[row] += rules.detector_share * scores_M[best]
    named, others_M = Detections(boxes_N4, scores_N, named.labels_N), ~same_NM.any(0)
    both = Detections(*map(np.concatenate, zip(named, found._replace(scores_N=scores_M).select(others_M), strict=True)))
    descriptors = Descriptors.joined([descriptors, seen.descriptors.select(others_M)])
    return _ordered(seen._replace(found=both, descriptors=descriptors), rules.same_object_iou)


def _agreement(detector: Detector, sighting: Sighting, boxes_M4: np.ndarray) -> np.ndarray:
    """[M]: 1 for a box that the name fits as well as its surest candidate, and better than any other name does."""
    cues, column = (
        sighting.patches.name(detector, boxes_M4, sighting.labels),
        sighting.labels.index(sighting.target.label),
    )
    shortfall_M = (sighting.lead - cues.leads_NK[:, column]).clip(0) - cues.behind_NK[:, column]
    return np.exp(-detector.config.naming.shortfall_weight * shortfall_M)


def _ordered(seen: Scan, most_iou: float) -> Scan:
    """Best first, with each object once."""
    order = np.argsort(-seen.found.scores_N, stable=True)
    order = order[distinct(seen.found.boxes_N4[order], most_iou)]
    return seen._replace(found=seen.found.select(order), descriptors=seen.descriptors.select(order))
