"""Whose an object is, by its place alone: for interactions that the network never learnt to see, such as wearing."""

import numpy as np

from lookalike.models.inp_cc.scene import gaps
from lookalike.service.interactions.config import REACH
from lookalike.service.text.vocabulary import root

WEARING = "wear", "have on", "put on", "dress in"


def is_wearing(verb: str) -> bool:
    return root(verb) in map(root, WEARING)


def nearness(own_N4: np.ndarray, objects_M4: np.ndarray, people_O4: np.ndarray) -> np.ndarray:
    """[N, M], up to 1. An object also counts for less if it is nearer to the middle of another of `people_O4`."""
    further_NM = _off_middle(own_N4, objects_M4) - _off_middle(people_O4, objects_M4).min(0, initial=np.inf)
    return np.exp(-gaps(own_N4, objects_M4) / REACH - further_NM.clip(0))


def pair_nearness(boxes_P24: np.ndarray, people_O4: np.ndarray) -> np.ndarray:
    """[P]"""
    (own_N4, person_P), (objects_M4, object_P) = (
        np.unique(boxes_P4, axis=0, return_inverse=True) for boxes_P4 in boxes_P24.swapaxes(0, 1)
    )
    return nearness(own_N4, objects_M4, people_O4)[person_P, object_P]


def _off_middle(people_N4: np.ndarray, boxes_M4: np.ndarray) -> np.ndarray:
    """[N, M]: sideways, in widths of the person."""
    return np.abs(people_N4[:, None, ::2].mean(2) - boxes_M4[:, ::2].mean(1)) / np.diff(people_N4[:, ::2])
