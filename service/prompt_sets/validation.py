"""What a set learns from its `complete` images, each searched with the examples of the others.

The boxes that are wrongly found there become the classifier's background. A class gets a threshold of its own if
that wins on images that had no say in choosing it. Suffixes: I images, T thresholds, N detections, M true objects.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from lookalike.models.overlap import best_iou, overlapping
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.classes import NO_CLASSES, ClassList
from lookalike.service.detection.config import Validation
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.geometry import EVERYWHERE
from lookalike.service.detection.grouping import group_classes
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.knowledge import SetKnowledge
from lookalike.service.detection.merging import distinct
from lookalike.service.detection.pipeline import search
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import Prompts, gather_prompts, read_names
from lookalike.service.detection.rescoring import logit
from lookalike.service.detection.rivals import settle_rivals
from lookalike.service.detection.scans import scan
from lookalike.service.detection.specimens import BACKGROUND, Specimens
from lookalike.service.detection.views import view_for

THRESHOLDS_T = sigmoid(np.linspace(-2.6, 2.2, 25)).round(2)
HIT_IOU = 0.5


def images_to_search(classes: ClassList, rules: Validation) -> list[str]:
    """Digests, in an order that depends on nothing else. An image needs some class to be known without it."""
    teaching = set(classes.marks.images_N[~classes.marks.negative_N & (classes.marks.scopes_N != "self")])
    return [each for each in sorted(classes.complete) if classes.names or teaching - {each}][: rules.max_images]


def learn(detector: Detector, known: SetKnowledge, files: Sequence[bytes]) -> SetKnowledge:
    """`files` are those of `images_to_search`. The set's own thresholds hold over the learnt ones."""
    classes, rules, tiles = known.classes, detector.config.validation, 0
    backgrounds = []
    for file in files:
        if tiles <= rules.max_tiles:
            budget = TileBudget.of(detector.config)
            backgrounds.append(_background(detector, detector.images.encode(file), classes, budget))
            tiles += TileBudget.of(detector.config).left - budget.left
    classes = classes._replace(specimens=Specimens.joined([classes.specimens, *backgrounds]))

    curves = [_mistakes(detector, detector.images.encode(file), classes) for file in files[: len(backgrounds)]]
    learnt = {}
    for label in sorted({label for each in curves for label in each}):
        mistakes_IT = np.array([each[label] for each in curves if label in each])
        if (threshold := choose_threshold(mistakes_IT, detector.default_threshold, rules)) is not None:
            learnt[label] = threshold
    return SetKnowledge(classes, known.thresholds, learnt)


def choose_threshold(mistakes_IT: np.ndarray, default: float, rules: Validation) -> float | None:
    """None unless cross-validation shows that it beats the default."""

    def best(total_T: np.ndarray) -> int:
        """The middle of those that are within the count's noise of the best, lest one box swing it across them."""
        smooth_T = np.convolve(np.pad(total_T, 2, "edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
        cost_T = smooth_T + rules.mistakes_per_logit * distance_T
        weights_T = np.exp(-2 * (cost_T - cost_T.min()) / np.sqrt(cost_T.min() + 1))
        return round(float(np.average(np.arange(len(cost_T)), weights=weights_T)))

    distance_T, total_T = np.abs(logit(THRESHOLDS_T) - logit(default)), mistakes_IT.sum(0)
    usual, chosen = distance_T.argmin(), best(total_T)
    gain = total_T[usual] - sum(own_T[best(total_T - own_T)] for own_T in mistakes_IT)
    wins = gain >= max(rules.least_gain, rules.least_gain_share * total_T[usual])
    return float(THRESHOLDS_T[chosen]) if wins and chosen != usual else None


def _left_out(detector: Detector, image: EncodedImage, classes: ClassList) -> tuple[Prompts, Detections]:
    """The prompts of the other images, and what is on this one."""
    others, marks = classes.without(image.sha256), classes.marks
    named = read_names(detector, [], NO_CLASSES, others)._replace(open=[])  # a write never waits for the tower
    own = marks.select((marks.images_N == image.sha256) & ~marks.negative_N)
    return gather_prompts(detector, NO_CLASSES, others, named), Detections(
        own.boxes_N4, np.ones(own.size), own.labels_N
    )


def _background(detector: Detector, image: EncodedImage, classes: ClassList, budget: TileBudget) -> Specimens:
    """The best boxes that are on no object."""
    (prompts, truth), rules, parts = _left_out(detector, image, classes), detector.config.validation, []
    for group in group_classes(detector, image, prompts.targets):
        view, targets = view_for(detector, image, group)
        seen = scan(detector, view, targets, detector.config.least_score, EVERYWHERE, budget)
        rows = np.flatnonzero(best_iou(seen.found.boxes_N4, truth.boxes_N4) < rules.background_iou)
        rows = rows[seen.found.scores_N[rows] >= rules.least_background_score]
        rows = rows[distinct(seen.found.boxes_N4[rows], HIT_IOU)][: rules.background_per_pass]
        if len(rows) and detector.crops:
            crops_NV = detector.crops.describe(view, seen.found.boxes_N4[rows])
            parts.append(Specimens.of(BACKGROUND, image.sha256, crops_NV, seen.descriptors.select(rows)))
    return Specimens.joined(parts)


def _mistakes(detector: Detector, image: EncodedImage, classes: ClassList) -> Mapping[str, np.ndarray]:
    """By label, [T]: false boxes and missed objects. A class with neither boxes nor objects is left out."""
    prompts, truth = _left_out(detector, image, classes)
    found, _ = search(detector, image, prompts, THRESHOLDS_T[0])
    # Every second label is put below the lowest threshold.
    found = settle_rivals(found, np.full(len(found.scores_N), THRESHOLDS_T[0]), detector.config.suppression)
    hit_N, free_M = np.zeros(len(found.scores_N), bool), np.ones(len(truth.scores_N), bool)
    for row, true_row in zip(*overlapping(found.boxes_N4, truth.boxes_N4, HIT_IOU), strict=True):
        if free_M[true_row] and not hit_N[row] and found.labels_N[row] == truth.labels_N[true_row]:
            hit_N[row], free_M[true_row] = True, False
    change_NT = np.where(hit_N, -1, 1)[:, None] * (found.scores_N[:, None] >= THRESHOLDS_T)
    labels = {target.label for target in prompts.targets} & {*found.labels_N, *truth.labels_N}
    return {x: (truth.labels_N == x).sum() + change_NT[found.labels_N == x].sum(0) for x in labels}
