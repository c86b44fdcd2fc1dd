"""Settle rivals: give each object one label. Any other stays below its class's threshold."""

import numpy as np

from lookalike.models.overlap import overlapping
from lookalike.service.detection.config import Suppression
from lookalike.service.detection.detections import Detections


def settle_rivals(found: Detections, thresholds_N: np.ndarray, rules: Suppression) -> Detections:
    """`thresholds_N` are those that hold when a request gives none. Best first."""
    if len(set(found.labels_N)) < 2:
        return found
    # A box that counts goes before one that does not, which a higher threshold of its own class may bring about.
    order = np.lexsort((-found.scores_N, found.scores_N < thresholds_N))
    found, thresholds_N = found.select(order), thresholds_N[order]
    better_P, worse_P = overlapping(found.boxes_N4, found.boxes_N4, rules.second_label_iou)
    rivals_P = (better_P < worse_P) & (found.labels_N[better_P] != found.labels_N[worse_P])
    second_N = np.zeros(len(order), bool)
    for better, worse in zip(better_P[rivals_P].tolist(), worse_P[rivals_P].tolist(), strict=True):
        second_N[worse] |= not second_N[better]
    ceiling_N = np.maximum(thresholds_N, 1e-3)
    lowered_N = 0.99 * ceiling_N * np.tanh(rules.second_label_share * found.scores_N / ceiling_N)
    return Detections.merge([found._replace(scores_N=np.where(second_N, lowered_N, found.scores_N))])
