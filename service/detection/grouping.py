"""Which classes share a pass of the head.

Classes in one pass compete for boxes, which helps to tell look-alikes apart, but moves each other's scores. So classes
that look alike share a pass, and an unrelated class gets its own and changes nothing for the others.
"""

from collections.abc import Sequence

import numpy as np

from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.classes import Target
from lookalike.service.detection.config import Grouping
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings, unit
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.planning import example_zoom


def group_classes(detector: Detector, image: EncodedImage, targets: Sequence[Target]) -> list[list[Target]]:
    """Every drawn class, and the others that the gate does not rule out. Names share no pass with examples."""
    kinds = ([target for target in targets if target.is_named == named] for named in (False, True))
    return [group for kind in kinds if kind for group in _groups(detector, image, kind)]


def _groups(detector: Detector, image: EncodedImage, targets: list[Target]) -> list[list[Target]]:
    if not detector.network.compact:  # the paper's gates lie deep inside the encoder
        return [targets]
    prototypes, rules = Embeddings.joined([target.prototype for target in targets]), detector.config.grouping
    presence_K = np.full(len(targets), np.inf)
    if gated := [index for index, target in enumerate(targets) if target.drawn is None]:
        presence_K[gated] = detector.engine.presence(image.maps, detector.to_prompts(prototypes.select(gated)))
    # The gate sees the whole image only, in which a class that needs tiles is too small to rule out.
    needs_tiles_K = [example_zoom(image.pyramid, target).level > 0 for target in targets]
    kept = np.flatnonzero((sigmoid(presence_K) > rules.least_presence) | needs_tiles_K)
    passes = share_passes(prototypes.appearance_NA[kept], presence_K[kept], rules)
    return [[targets[index] for index in kept[group]] for group in passes]


def share_passes(appearance_KA: np.ndarray, presence_K: np.ndarray, rules: Grouping) -> list[np.ndarray]:
    """The indices of each pass's classes. `presence_K` is the gate's logit, and infinite for a drawn class."""
    related_KK = unit(appearance_KA) @ unit(appearance_KA).T > rules.related_likeness
    groups = sorted(_connected(related_KK), key=lambda group: -presence_K[group].max())
    alone = sum(np.isinf(presence_K[group]).any() for group in groups) + rules.max_stored_passes - 1
    return groups[:alone] + ([np.sort(np.concatenate(groups[alone:]))] if groups[alone:] else [])


def _connected(related_KK: np.ndarray) -> list[np.ndarray]:
    groups, left_K = [], np.ones(len(related_KK), bool)
    while left_K.any():
        before_K, reached = left_K.copy(), np.flatnonzero(left_K)[:1]
        while len(reached):
            left_K[reached] = False
            reached = np.flatnonzero(related_KK[reached].any(0) & left_K)
        groups.append(np.flatnonzero(before_K & ~left_K))
    return groups
