"""Thresholds for a set's classes, from how its examples score when their own image is left out of the set.

An example image need not have all its objects boxed, so a detection elsewhere in it proves nothing. Only the scores of
the boxed objects count.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from lookalike.models.overlap import overlapping
from lookalike.quoting import quoted
from lookalike.service.detection.classes import NO_CLASSES, ClassList
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.marks import Marks
from lookalike.service.detection.pipeline import search
from lookalike.service.detection.prompts import gather_prompts

MAX_IMAGES, IMAGES_PER_CLASS = 32, 8
LEAST_SCORE, LEAST_IOU = 0.05, 0.5
"""Of a detection that counts as finding an example."""
LEAST_FOUND = 3
SHARE_OF_MEDIAN = 0.5


def images_to_try(marks: Marks) -> dict[str, np.ndarray]:
    """By digest, the rows of the positives whose class is also on another image. Rare classes are served first."""
    teaching = np.flatnonzero(~marks.negative_N & (marks.scopes_N != "self"))
    images_of, usable = defaultdict(set), defaultdict(list)
    for row in teaching:
        images_of[marks.labels_N[row]].add(marks.images_N[row])
    shared = {label: sorted(images) for label, images in sorted(images_of.items()) if len(images) > 1}
    for row in (row for row in teaching if marks.labels_N[row] in shared):
        usable[marks.images_N[row]].append(row)
    chosen: dict[str, np.ndarray] = {}
    covered: Counter[str] = Counter()
    for wanted in range(1, IMAGES_PER_CLASS + 1):
        for label, images in sorted(shared.items(), key=lambda item: len(item[1])):
            if len(chosen) < MAX_IMAGES and covered[label] < min(wanted, len(images)):
                sha256 = next(each for each in images if each not in chosen)
                chosen[sha256] = np.array(usable[sha256])
                covered.update(set(marks.labels_N[chosen[sha256]]))
    return chosen


def left_out_scores(detector: Detector, data: bytes, rows: np.ndarray, classes: ClassList) -> list[tuple[str, float]]:
    """The label of each of these marks, and the score that the other images' examples give its object, or 0."""
    image, labels_N, boxes_N4 = detector.images.encode(data), classes.marks.labels_N[rows], classes.marks.boxes_N4[rows]
    region_4 = np.concatenate([boxes_N4[:, :2].min(0), boxes_N4[:, 2:].max(0)])
    prompts = gather_prompts(detector, NO_CLASSES, classes.without(image.sha256))
    found, _ = search(detector, image, prompts, LEAST_SCORE, region_4)
    own_P, found_P = overlapping(boxes_N4, found.boxes_N4, LEAST_IOU)
    scores_N = np.zeros(len(rows))
    np.maximum.at(scores_N, own_P, found.scores_N[found_P] * (labels_N[own_P] == found.labels_N[found_P]))
    return list(zip(labels_N, scores_N.tolist(), strict=True))


def suggest(labels: Iterable[str], scores: Mapping[str, list[float]]) -> tuple[dict[str, float], list[str]]:
    """The thresholds, and a warning for each class that has none or a weak one."""
    thresholds, warnings = {}, []
    for label in labels:
        tried, name = scores.get(label, []), quoted(label)
        found = [score for score in tried if score]
        outcome = f"{len(found)} of the {len(tried)} examples that were tried are found by those of other images"
        if not tried:
            warnings.append(
                f"{name} has no suggestion: it needs examples on two images, and at most {MAX_IMAGES} images are tried"
            )
        elif len(found) < LEAST_FOUND:
            warnings.append(f"{name} has no suggestion: {outcome}, and it needs {LEAST_FOUND}")
        else:
            thresholds[label] = round(SHARE_OF_MEDIAN * float(np.median(found)), 2)
            if 2 * len(found) < len(tried):
                warnings.append(f"{name} needs more examples, whatever its threshold: only {outcome}")
    return thresholds, warnings
