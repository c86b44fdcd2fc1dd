"""Classify: a second opinion from what tells the classes of one pass apart, and from their background.

One classifier reads every box's appearance, which the head gives for nothing. Another reads the crops of the few boxes
that are then still in doubt. Suffixes: N boxes, D those in doubt, M specimens, K classes with the background last.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from lookalike.models.corrections.scene import pixel_gaps, pixel_sum, twinship
from lookalike.models.overlap import iou, overlapping
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.traits import ASPECT, COLOUR, SCALE, SKETCH, Descriptors
from lookalike.service.detection.classes import Target
from lookalike.service.detection.config import Classifying
from lookalike.service.detection.crops import CropDescriber
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import spread
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.marks import THIS_IMAGE
from lookalike.service.detection.prompts import Prompts
from lookalike.service.detection.rescoring import logit
from lookalike.service.detection.ridge import Ridge
from lookalike.service.detection.scans import Scan
from lookalike.service.detection.specimens import BACKGROUND, Specimens


def classify(detector: Detector, image: EncodedImage, scan: Scan, targets: Sequence[Target], prompts: Prompts) -> Scan:
    if detector.crops is None or targets[0].is_named or not scan.descriptors.size:
        return scan
    found, rules = scan.described, detector.config.classifying
    specimens = _specimens(detector.crops, image, _foremost(targets, found, rules.max_classes), prompts, rules)
    labels_K, class_M = np.unique(specimens.labels_N, return_inverse=True)
    rows = np.flatnonzero((found.labels_N[:, None] == labels_K).any(1))
    if len(labels_K) < 2 or not len(rows):
        return scan
    found, descriptors = found.select(rows), scan.descriptors.select(rows)
    # The background is that of the set's classes: a class that only the request knows may be part of it.
    in_set_N = (found.labels_N[:, None] == np.array([each.label for each in targets if each.stored], object)).any(1)
    own_NK = found.labels_N[:, None] == labels_K
    rival_NK = ~own_NK & ((labels_K != BACKGROUND) | in_set_N[:, None])
    one_image = set(specimens.images_N) == {THIS_IMAGE}

    def leads(of_specimens_MV: np.ndarray, of_boxes_NV: np.ndarray, which: np.ndarray | slice) -> np.ndarray:
        """By how much each box's own class beats its best rival."""
        features_MF = _features(of_specimens_MV, specimens.descriptors, rules, one_image=one_image)
        ridge = _fitted(detector, features_MF, class_M)
        votes_NK = ridge.predict(_features(of_boxes_NV, descriptors.select(which), rules, one_image=one_image))
        return (votes_NK[own_NK[which]] - np.where(rival_NK[which], votes_NK, -1).max(1)).clip(-1, 1)

    def weighted(lead_N: np.ndarray) -> np.ndarray:
        return lead_N * np.where(lead_N < 0, rules.behind_weight, rules.ahead_weight)

    trust = specimens.size / (specimens.size + len(labels_K) * rules.specimens_for_half_trust)
    twin_lead_N = _twin_leads(descriptors, specimens.descriptors, class_M, own_NK, rival_NK)
    logits_N = logit(found.scores_N) + weighted(twin_lead_N)
    lead_N = leads(specimens.descriptors.appearance_NA, descriptors.appearance_NA, slice(None))
    if len(doubts := _in_doubt(found, logits_N + trust * weighted(lead_N) - logit(detector.default_threshold), rules)):
        fit_DN = iou(found.boxes_N4[doubts], found.boxes_N4)
        near = np.flatnonzero(fit_DN.max(0) > rules.same_crop_iou)
        crops_NV = detector.crops.describe(image, found.boxes_N4[doubts])[fit_DN[:, near].argmax(0)]
        lead_N[near] = (lead_N[near] + leads(specimens.crops_NV, crops_NV, near)) / 2
    scores_N = scan.found.scores_N.copy()
    scores_N[rows] = sigmoid(logits_N + trust * weighted(lead_N))
    return scan.with_scores(scores_N)


def _specimens(
    crops: CropDescriber, image: EncodedImage, targets: Sequence[Target], prompts: Prompts, rules: Classifying
) -> Specimens:
    """There are none where there is nothing to tell apart."""
    parts = [_background(prompts, targets, rules)]
    for target in targets if len(targets) + bool(parts[0].size) > 1 else []:
        parts.append(_stored_specimens(prompts, target.label, rules))
        if target.drawn:
            drawn = target.drawn.embeddings.select(spread(target.drawn.embeddings.size, rules.specimens_per_kind))
            crops_NV = crops.describe(image, drawn.boxes_N4)
            parts.append(Specimens.of(target.label, THIS_IMAGE, crops_NV, drawn.descriptors))
    return Specimens.joined(parts)


def _twin_leads(
    descriptors: Descriptors, specimens: Descriptors, class_M: np.ndarray, own_NK: np.ndarray, rival_NK: np.ndarray
) -> np.ndarray:
    """[N]: 1 for a box whose pixels are nearly those of its own class alone, and -1 for those of a rival."""
    by_class = (
        pixel_gaps(descriptors.traits_NR, specimens.traits_NR[class_M == index]) for index in range(own_NK.shape[1])
    )
    gap_NK = np.stack([pixel_sum(gaps_NMG).min(1) for gaps_NMG in by_class], 1)
    own_N, rival_N = gap_NK[own_NK], gap_NK.min(1, initial=1e4, where=rival_NK)
    return twinship(own_N, rival_N) - twinship(rival_N, own_N)


def _foremost(targets: Sequence[Target], found: Detections, most: int) -> list[Target]:
    """In their own order, those with the best boxes. `found` is best first."""
    chosen = list(dict.fromkeys([*found.labels_N, *(target.label for target in targets)]))[:most]
    return [target for target in targets if target.label in chosen]


def _stored_specimens(prompts: Prompts, label: str, rules: Classifying) -> Specimens:
    rows = np.flatnonzero(~prompts.specimens.negative_N & (prompts.specimens.labels_N == label))
    return prompts.specimens.select(rows[spread(len(rows), rules.specimens_per_class)])


def _background(prompts: Prompts, targets: Sequence[Target], rules: Classifying) -> Specimens:
    """A negative that has the label of one of several classes may show another of them, and is left out."""
    specimens, labels = prompts.specimens, {target.label for target in targets}
    rows = np.flatnonzero(specimens.negative_N)
    of_all_M = [label not in prompts.pins.looked_for or labels == {label} for label in specimens.labels_N[rows]]
    rows = rows[np.array(of_all_M, bool) & any(target.stored for target in targets)]
    chosen = specimens.select(rows[spread(len(rows), 2 * rules.specimens_per_class)])
    return chosen._replace(labels_N=np.full(chosen.size, BACKGROUND, object))


def _features(vectors_NV: np.ndarray, descriptors: Descriptors, rules: Classifying, *, one_image: bool) -> np.ndarray:
    """Size says much among the objects of one image, and little between images."""
    scale_weight = rules.scale_weight_in_one_image if one_image else rules.scale_weight
    weights = [rules.colour_weight, rules.aspect_weight, rules.sketch_weight, scale_weight]
    traits = (
        w**0.5 * descriptors.traits_NR[:, part]
        for w, part in zip(weights, (COLOUR, ASPECT, SKETCH, SCALE), strict=True)
    )
    return np.concatenate([vectors_NV, *traits], 1, dtype=np.float32)


def _fitted(detector: Detector, features_MF: np.ndarray, class_M: np.ndarray) -> Ridge:
    rules = detector.config.classifying
    key = hashlib.sha256(features_MF.tobytes() + class_M.tobytes()).digest(), rules
    return detector.results.get_or_make(key, lambda: Ridge.fit(features_MF, class_M, rules.falloff, rules.penalty))


def _in_doubt(found: Detections, logits_N: np.ndarray, rules: Classifying) -> np.ndarray:
    """A box for each object that is nearest to the threshold, a logit of 0, or to taking another label."""
    a_P, b_P = overlapping(found.boxes_N4, found.boxes_N4, rules.same_crop_iou)
    rivals_P, rival_N = found.labels_N[a_P] != found.labels_N[b_P], np.full(len(logits_N), -np.inf)
    np.maximum.at(rival_N, a_P[rivals_P], logits_N[b_P[rivals_P]])
    margin_N = np.where(logits_N >= rival_N, np.minimum(np.abs(logits_N), logits_N - rival_N), np.inf)
    margin_N[logits_N < -rules.doubtful_margin] = np.inf
    doubts: list[int] = []
    while len(doubts) < rules.max_crops and margin_N.min(initial=np.inf) < rules.doubtful_margin:
        doubts.append(int(margin_N.argmin()))
        margin_N[[doubts[-1], *b_P[a_P == doubts[-1]]]] = np.inf
    return np.array(doubts, int)
