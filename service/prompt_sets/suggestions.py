"""Thresholds for a set's classes, from how its examples score when their own image is left out of the set.

An example image need not have all its objects boxed, so a detection elsewhere in it proves nothing. Only the scores of
the boxed objects count.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lookalike.models.overlap import iou
from lookalike.quoting import quoted
from lookalike.service.detection.classes import NO_CLASSES, ClassList
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.geometry import to_fractions
from lookalike.service.detection.pipeline import search
from lookalike.service.detection.prompts import gather_prompts
from lookalike.service.prompt_sets.store.records import by_image
from lookalike.service.schema.messages import StoredExample

MAX_IMAGES, IMAGES_PER_CLASS = 32, 8
LEAST_SCORE, LEAST_IOU = 0.05, 0.5
"""Of a detection that counts as finding an example."""
LEAST_FOUND = 3
SHARE_OF_MEDIAN = 0.5


def images_to_try(examples: Sequence[StoredExample]) -> dict[str, list[StoredExample]]:
    """By digest, the positive examples whose class is also on another image. Rare classes are served first."""
    images_of: dict[str, dict[str, None]] = defaultdict(dict)
    for example in examples:
        if not example.negative:
            images_of[example.label][example.image_sha256] = None
    shared = {label: sorted(images) for label, images in sorted(images_of.items()) if len(images) > 1}
    usable = by_image(example for example in examples if not example.negative and example.label in shared)
    chosen: dict[str, list[StoredExample]] = {}
    covered: Counter[str] = Counter()
    for wanted in range(1, IMAGES_PER_CLASS + 1):
        for label, images in sorted(shared.items(), key=lambda item: len(item[1])):
            if len(chosen) < MAX_IMAGES and covered[label] < min(wanted, len(images)):
                sha256 = next(each for each in images if each not in chosen)
                chosen[sha256] = usable[sha256]
                covered.update({example.label for example in usable[sha256]})
    return chosen


def left_out_scores(
    detector: Detector, data: bytes, examples: Sequence[StoredExample], others: ClassList
) -> list[tuple[str, float]]:
    """Each example's label, and the score that the other images' examples give its object, or 0."""
    image = detector.images.encode(data)
    boxes_N4 = to_fractions([example.box for example in examples], image.width, image.height, "examples")
    region_4 = np.concatenate([boxes_N4[:, :2].min(0), boxes_N4[:, 2:].max(0)])
    found, _ = search(detector, image, gather_prompts(detector, NO_CLASSES, others), LEAST_SCORE, region_4)
    scores = []
    for example, box_4 in zip(examples, boxes_N4, strict=True):
        on_it = (iou(box_4[None], found.boxes_N4)[0] > LEAST_IOU) & (found.labels_N == example.label)
        scores.append((example.label, float(found.scores_N[on_it].max(initial=0))))
    return scores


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
