"""What the rescorer is told of each (query, class) pair of one pass of the network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import areas, intersections, iou
from lookalike.models.rescoring.traits import ASPECT, COLOUR, CONTRAST, SCALE, SKETCH

Cues = dict[str, np.ndarray]

USUAL_SPREAD = np.array([0.04] * 7 + [0.25, 0.2], np.float32)
"""How far each trait varies within a class, as assumed until there are examples enough to say."""
RIVAL_MARGIN, RIVAL_LIKENESS = 0.15, 0.25
"""Another class is a rival for a box if its likeness is within this margin of the class's own, and above this."""


class Exemplars(NamedTuple):
    """The examples of one class."""

    appearance_NA: np.ndarray
    traits_NR: np.ndarray
    prototype_A: np.ndarray
    drawn_M4: np.ndarray
    """The boxes of those that were drawn on this very image, which may reach beyond this view of it."""
    drawn_in_view: bool


class Queries(NamedTuple):
    logits_QK: np.ndarray
    boxes_Q4: np.ndarray
    appearance_QA: np.ndarray
    traits_QR: np.ndarray


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-60, 60)))


def pair_cues(queries: Queries, classes: Sequence[Exemplars], query_P: np.ndarray, class_P: np.ndarray) -> Cues:
    """[P] for each cue. The pairs come best first."""
    logit_P = queries.logits_QK[query_P, class_P]
    other_PK = np.arange(len(classes)) != class_P[:, None]
    cues = {
        "logit": logit_P,
        "best_logit": queries.logits_QK.max(0)[class_P],
        "logit_lead": (logit_P - np.where(other_PK, queries.logits_QK[query_P], -np.inf).max(1)).clip(-3, 2),
        "at_edge": (np.abs(queries.boxes_Q4 - 0.5) > 0.496).any(1)[query_P],
    }

    by_class = [_against_examples(queries, exemplars) for exemplars in classes]
    tables = {name: np.stack([each[name] for each in by_class], 1)[query_P] for name in by_class[0]}
    cues |= {name: table_PK[~other_PK] for name, table_PK in tables.items()}
    cues["on_other_example"] = np.where(other_PK, tables["on_example"], 0).max(1)
    rival_PK = other_PK & (tables["likeness"] > np.maximum(cues["likeness"] - RIVAL_MARGIN, RIVAL_LIKENESS)[:, None])
    cues["has_rival"] = rival_PK.any(1)
    for name, table_PK in tables.items():
        best_rival_P = np.where(rival_PK, table_PK, -np.inf).max(1)
        cues[f"{name}_lead"] = np.where(cues["has_rival"], cues[name] - best_rival_P, 0)

    of_class = [_of_class(exemplars) for exemplars in classes]
    cues |= {name: np.array([each[name] for each in of_class])[class_P] for name in of_class[0]}
    cues["scale_gap"] = queries.traits_QR[query_P, SCALE.start] - cues.pop("class_scale")

    for index in np.unique(class_P):
        rows = np.flatnonzero(class_P == index)
        for name, values in _among_boxes(queries, query_P[rows], logit_P[rows]).items():
            cues.setdefault(name, np.empty(len(class_P), np.float32))[rows] = values
    return cues


def _against_examples(queries: Queries, exemplars: Exemplars) -> Cues:
    """[Q] for each. Higher is more alike."""
    traits_QR, traits_NR = queries.traits_QR[:, : SKETCH.start], exemplars.traits_NR[:, : SKETCH.start]
    variance_R = (traits_NR.var(0) * len(traits_NR) + 2 * USUAL_SPREAD**2) / (len(traits_NR) + 1)
    surprise_QR = (traits_QR - traits_NR.mean(0)) ** 2 / variance_R
    colour_gap_QN = sum((traits_QR[:, at, None] - traits_NR[:, at]) ** 2 for at in range(COLOUR.start, COLOUR.stop))
    parts = {"colour": COLOUR, "contrast": CONTRAST, "scale": SCALE, "aspect": ASPECT}
    return {
        "likeness": queries.appearance_QA @ exemplars.prototype_A / np.linalg.norm(exemplars.prototype_A),
        "nearest_likeness": (queries.appearance_QA @ exemplars.appearance_NA.T).max(1),
        "nearest_colour": -np.log(np.sqrt(np.min(colour_gap_QN, 1)) + 0.03),
        "nearest_sketch": (queries.traits_QR[:, SKETCH] @ exemplars.traits_NR[:, SKETCH].T).max(1),
        "on_example": iou(exemplars.drawn_M4, queries.boxes_Q4).max(0, initial=0),
        **{f"usual_{name}": -np.log1p(surprise_QR[:, part].sum(1)) for name, part in parts.items()},
    }


def _of_class(exemplars: Exemplars) -> dict[str, float]:
    scale_N = exemplars.traits_NR[:, SCALE]
    return {
        "drawn": float(len(exemplars.drawn_M4) > 0),
        "drawn_in_view": float(exemplars.drawn_in_view),
        "log_examples": np.log(len(scale_N)),
        "agreement": float(np.linalg.norm(exemplars.prototype_A)),
        "class_scale": scale_N.mean(),
        "scale_spread": scale_N.std(),
    }


def _among_boxes(queries: Queries, query_P: np.ndarray, logit_P: np.ndarray) -> Cues:
    """For the pairs of one class, best first: is a box a duplicate, and is it like the other confident ones?"""
    boxes_P4, appearance_PA, traits_PR = (
        queries.boxes_Q4[query_P],
        queries.appearance_QA[query_P],
        queries.traits_QR[query_P],
    )
    score_P, area_P, shared_PP = sigmoid(logit_P), areas(boxes_P4), intersections(boxes_P4, boxes_P4)
    iou_PP = shared_PP / (area_P[:, None] + area_P - shared_PP)
    better_PP = np.tri(len(query_P), k=-1, dtype=np.float32)
    duplicate_P, held_PP = (iou_PP * better_PP).max(1), shared_PP / area_P

    apart_PP, alike_PP = iou_PP < 0.3, appearance_PA @ appearance_PA.T
    peers_PP = apart_PP * (score_P**3 * (duplicate_P < 0.5))
    peer_mass_P = peers_PP.sum(1)
    peers_PP /= peer_mass_P[:, None] + 1e-9
    scale_P1 = traits_PR[:, SCALE]
    return {
        "duplicate": duplicate_P,
        "duplicate_of_confident": (iou_PP**2 * better_PP * score_P).max(1),
        "inside_better": (held_PP.T * better_PP * score_P).max(1),
        "holds_better": (held_PP * better_PP * score_P).max(1),
        "holds_smaller": np.log1p(((held_PP > 0.8) & (iou_PP < 0.5)) @ score_P),
        "backed_by_worse": np.log1p(5 * (iou_PP**2 * iou_PP * better_PP.T) @ score_P),
        "peer_mass": np.log(peer_mass_P + 0.01),
        "peer_likeness": (peers_PP * alike_PP).sum(1),
        "closest_peer": (alike_PP * apart_PP * score_P).max(1),
        "peer_scale_gap": (peers_PP * np.abs(scale_P1 - scale_P1.T)).sum(1),
        "peer_colour_gap": np.linalg.norm(peers_PP @ traits_PR[:, COLOUR] - traits_PR[:, COLOUR], axis=1),
    }
