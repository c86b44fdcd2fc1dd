"""Stage 5, rescore: a second opinion on each of the head's boxes, from colour, size and the other boxes."""

import math
from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.cues import Cues, Exemplars, Queries, pair_cues
from lookalike.service.detection import box_fit
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.head import HeadOutput
from lookalike.service.detection.tiles import Tile


class TileDetections(NamedTuple):
    tile: Tile
    found: Detections
    fits: dict[str, np.ndarray]
    """By label, [N, 4]: how the examples that were drawn in the tile differ from the boxes found on them."""


def rescore(detector: Detector, output: HeadOutput) -> TileDetections:
    config, tile, fits = detector.config, output.features.tile, {}
    if detector.rescorer is None:
        logits_P = output.logits_P
    elif output.targets[0].is_named:  # nothing to compare with, so only the threshold is brought into line
        logits_P = output.logits_P + logit(config.threshold) - logit(config.head_threshold)
    else:
        logits_P = detector.rescorer.logits(cues_of(output, config.max_exemplars))
    found = output.detections(logits_P)

    for target in output.targets:
        if len(drawn_M4 := target.drawn_M4[tile.holds(target.drawn_M4)]):
            own = found.select(found.labels_N == target.label)
            if len(own.scores_N):
                fits_M4, scores_M = box_fit.measure(drawn_M4, own.boxes_N4, own.scores_N)
                fits[target.label] = fits_M4[scores_M > 0]
    return TileDetections(tile, found, fits)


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


def logit(score: float) -> float:
    return math.log(score / (1 - score))
