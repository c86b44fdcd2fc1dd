"""Rescore: a second opinion on each of the head's boxes, from colour, size and the other boxes."""

from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.cues import Cues, Exemplars, Queries, pair_cues
from lookalike.models.rescoring.traits import Descriptors
from lookalike.service.detection import box_fit
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import unit
from lookalike.service.detection.head import HeadOutput
from lookalike.service.detection.prompts import embed_boxes
from lookalike.service.detection.tiles import Tile


class TileDetections(NamedTuple):
    tile: Tile
    found: Detections
    """Best first."""
    descriptors: Descriptors
    """Of the first of `found`: those that reach `least_score`."""
    fits: dict[str, np.ndarray]
    """By label, [N, 4]: how the examples that were drawn in the tile differ from the boxes found on them."""


def rescore(detector: Detector, output: HeadOutput, threshold: float) -> TileDetections:
    config, tile, fits = detector.config, output.features.tile, {}
    logits_P = output.logits_P
    if detector.rescorer is not None:
        # Where there is nothing to compare a box with, only the threshold is brought into line.
        logits_P = logits_P + logit(config.threshold) - logit(config.head_threshold)
        if not output.targets[0].is_named:
            rescored_P = detector.rescorer.logits(cues_of(output, config.max_exemplars))
            far_off_P = output.far_off(config.viewing)[output.class_P]
            logits_P = np.where(far_off_P, np.maximum(logits_P, rescored_P), rescored_P)
    found = output.detections(logits_P)

    for target in output.targets:
        if len(drawn_M4 := target.drawn_M4[tile.holds(target.drawn_M4)]):
            own = found.select(found.labels_N == target.label)
            if len(own.scores_N):
                fits_M4, scores_M = box_fit.measure(drawn_M4, own.boxes_N4, own.scores_N)
                fits[target.label] = fits_M4[scores_M > 0]
    kept = np.argsort(-found.scores_N, stable=True)[: (found.scores_N >= threshold).sum()]
    descriptors = _descriptors(detector, output, output.query_P[kept[found.scores_N[kept] >= config.least_score]])
    return TileDetections(tile, found.select(kept), descriptors, fits)


def _descriptors(detector: Detector, output: HeadOutput, query_N: np.ndarray) -> Descriptors:
    boxes_N4 = output.boxes_Q4[query_N]
    if output.appearance_QA is not None:
        appearance_NA = output.appearance_QA[query_N]
    else:  # the paper's design gives none, so each box is encoded like an example
        embedded = embed_boxes(detector, output.features, output.features.tile.whole(output.boxes_Q4))
        appearance_NA = unit(embedded.appearance_NA[query_N])
    traits_NR = output.features.traits.measure(boxes_N4)
    return Descriptors(appearance_NA.astype(np.float16), traits_NR)


def cues_of(output: HeadOutput, max_exemplars: int) -> Cues:
    if output.appearance_QA is None:
        raise ValueError("a rescorer needs the appearance features of the small preset, which this model lacks")
    tile, classes = output.features.tile, []
    for target in output.targets:
        examples = target.examples(max_exemplars)
        drawn = tile.local(target.drawn_M4), bool(tile.holds(target.drawn_M4).any())
        classes.append(Exemplars(examples.appearance_NA, examples.traits_NR, target.prototype.appearance_NA[0], *drawn))
    traits_QR = output.features.traits.measure(output.boxes_Q4)
    queries = Queries(output.logits_QK, output.boxes_Q4, output.appearance_QA, traits_QR)
    return pair_cues(queries, classes, output.query_P, output.class_P)


def logit(scores: np.ndarray | float) -> np.ndarray:
    scores = np.clip(scores, 1e-9, 1 - 1e-9)
    return np.log(scores / (1 - scores))
