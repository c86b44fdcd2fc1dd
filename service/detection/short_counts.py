"""Warnings for counts that are probably too low, though no cap was reached."""

from collections import Counter

import numpy as np

from lookalike.quoting import quoted
from lookalike.service.detection.classes import Target
from lookalike.service.detection.config import Counting
from lookalike.service.detection.detections import Detections


def too_tiny(rules: Counting, targets: list[Target], file_wh: tuple[int, int]) -> list[str]:
    return [
        f"the count of {quoted(target.label)} may be too low: objects of under {rules.least_pixels:g} pixels are often "
        "missed, so send a sharper picture"
        for target in targets
        if target.drawn and np.sqrt((target.drawn.usual_sides_2 * file_wh).prod()) < rules.least_pixels
    ]


def many_near_misses(rules: Counting, found: Detections, thresholds_N: np.ndarray) -> list[str]:
    counted_N = found.scores_N >= thresholds_N
    near = Counter(found.labels_N[~counted_N & (found.scores_N >= rules.near_share * thresholds_N)])
    return [
        f"the count of {quoted(label)} may be too low: more boxes score just under the threshold than over it, so "
        "correct a few that were missed, or lower it"
        for label, count in sorted(Counter(found.labels_N[counted_N]).items())
        if count >= rules.least_count and near[label] >= rules.near_misses_each * count
    ]
