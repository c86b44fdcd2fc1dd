"""Average precision of interactions, by the rules of HICO-DET and SWIG-HOI."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.inp_cc.config import InteractionClass
from lookalike.models.inp_cc.suppression import pair_overlap
from lookalike.training.interactions.labels import InteractionImage, InteractionSet

HIT_IOU = 0.5
MAX_PER_CLASS = 19_999
LEAST_PAIRS = 3
"""Outside the two benchmarks, a class with fewer true pairs is not scored."""


class Found(NamedTuple):
    """In one image."""

    boxes_N24: np.ndarray
    scores_N: np.ndarray
    classes: Sequence[InteractionClass]


def scored_groups(labelled: InteractionSet) -> Mapping[str, Sequence[InteractionClass]]:
    if groups := labelled.table.groups:
        return {"full": [each for group in groups.values() for each in group], **groups}
    counts = Counter(each for image in labelled.images for each in image.classes)
    return {"full": sorted(each for each, count in counts.items() if count >= LEAST_PAIRS)}


def scored_images(labelled: InteractionSet) -> Sequence[InteractionImage]:
    """The benchmarks skip an image that shows no scored class, so it adds no false positives."""
    scored = set(scored_groups(labelled)["full"])
    return [image for image in labelled.images if not labelled.table.benchmark or scored.intersection(image.classes)]


def average_precisions(
    images: Sequence[InteractionImage], found: Sequence[Found], *, eleven_points: bool
) -> dict[InteractionClass, float]:
    """In percent, for each class that has a true pair."""
    totals = Counter(each for image in images for each in image.classes)
    ranked: dict[InteractionClass, list[tuple[float, bool]]] = defaultdict(list)
    for image, (boxes_N24, scores_N, classes) in zip(images, found, strict=True):
        overlap_NM, claimed = pair_overlap(boxes_N24, image.boxes_M24), set()
        for row in np.argsort(-scores_N, kind="stable"):
            own = [index for index, each in enumerate(image.classes) if each == classes[row]]
            best = own[overlap_NM[row, own].argmax()] if own else None  # there is no second choice
            if hit := best is not None and overlap_NM[row, best] >= HIT_IOU and best not in claimed:
                claimed.add(best)
            ranked[classes[row]].append((scores_N[row], bool(hit)))
    return {each: _area(ranked[each], total, eleven_points) for each, total in totals.items()}


def _area(ranked: list[tuple[float, bool]], total: int, eleven_points: bool) -> float:
    hit_N = np.array([hit for _, hit in sorted(ranked, key=lambda row: -row[0])[:MAX_PER_CLASS]], bool)
    hits_N = hit_N.cumsum()
    precision_N = np.maximum.accumulate((hits_N / np.arange(1, len(hit_N) + 1))[::-1])[::-1]
    if eleven_points:
        return 100 * float(np.mean([precision_N[10 * hits_N >= tenth * total].max(initial=0) for tenth in range(11)]))
    return 100 * float(precision_N[hit_N].sum()) / total
