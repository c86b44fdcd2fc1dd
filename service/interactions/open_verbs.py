"""Verbs that the network never learnt. It says who has to do with what, and the tower says how."""

from collections.abc import Sequence

import numpy as np

from lookalike.models.inp_cc.suppression import distinct_pairs
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.images import EncodedImage
from lookalike.service.interactions import config
from lookalike.service.interactions.sentences import doing_probabilities
from lookalike.service.text.phrases import noun_phrase, pair_phrase


def pairs_to_show(boxes_P24: np.ndarray, scores_P: np.ndarray, *, exact: bool) -> np.ndarray:
    """The rows of the likely pairs, best first. `scores_P` are that each interacts, and has the object in question."""
    rows = np.flatnonzero(scores_P >= config.LEAST_PAIR_SCORE)
    rows = rows if exact or not len(rows) else rows[distinct_pairs(boxes_P24[rows], scores_P[rows])]
    return rows[np.argsort(-scores_P[rows], stable=True)]


def verb_scores(
    detector: Detector,
    image: EncodedImage,
    boxes_P24: np.ndarray,
    scores_P: np.ndarray,
    verbs: Sequence[str],
    thing: str,
) -> np.ndarray:
    """[P, V]. There must be a pair."""
    unions_P4 = np.concatenate([boxes_P24[:, :, :2].min(1), boxes_P24[:, :, 2:].max(1)], 1)
    pictures_PD, phrases = (
        detector.people_crops.describe(image, unions_P4),
        [pair_phrase(verb, thing) for verb in verbs],
    )
    how_PV = doing_probabilities(detector.tower, pictures_PD, phrases, config.OPEN_VERB, f"and {noun_phrase(thing)}")
    return how_PV * scores_P[:, None] ** config.PAIR_POWER
