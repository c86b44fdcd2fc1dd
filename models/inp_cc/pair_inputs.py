"""From a scene's boxes to the `small` network's inputs. Imports no torch.

A pair is described by its own two boxes and by the scene, never by the other pairs that are asked about.
"""

from typing import NamedTuple

import numpy as np

from lookalike.models.inp_cc.scene import Boxes, Scene, covered, gaps
from lookalike.models.overlap import areas, iou
from lookalike.models.rescoring.cues import sigmoid

CUES = 43
PLACEMENT = slice(2, 15)
"""The cues that say where the object is, seen from the person."""
SELF_IOU = 0.7
"""An object whose box and class are the person's is that person."""


class PairInputs(NamedTuple):
    """The arguments of the network, for one image."""

    person_appearance_NRA: np.ndarray
    object_appearance_NRA: np.ndarray
    evidence_NK: np.ndarray
    """Of the objects."""
    grid_TA: np.ndarray
    pairs_P2: np.ndarray
    """The index of each pair's person and object."""
    cues_PC: np.ndarray
    """The first two are the sureness of the person and of the object."""


def possible_pairs(people: Boxes, objects: Boxes, *, both_given: bool = False) -> np.ndarray:
    """[P, 2]: all but a person with themselves."""
    overlap_NM = iou(people.boxes_N4, objects.boxes_N4)
    is_person_M = (objects.evidence_NK.argmax(1) == 0) & (not both_given)
    return np.argwhere(~((overlap_NM > 0.99) | (is_person_M & (overlap_NM > SELF_IOU))))


def pair_boxes(people: Boxes, objects: Boxes, pairs_P2: np.ndarray) -> np.ndarray:
    """[P, 2, 4]"""
    return np.stack([people.boxes_N4[pairs_P2[:, 0]], objects.boxes_N4[pairs_P2[:, 1]]], 1)


def pair_inputs(scene: Scene, people: Boxes, objects: Boxes, pairs_P2: np.ndarray) -> PairInputs:
    person_P, object_P = pairs_P2.T
    stretch_4 = np.array([scene.aspect**0.5, scene.aspect**-0.5] * 2, np.float32)
    cues = [
        people.sureness_N[person_P, None],
        objects.sureness_N[object_P, None],
        _placement(people.boxes_N4 * stretch_4, objects.boxes_N4 * stretch_4)[person_P, object_P],
        _rivalry(scene, people, objects)[person_P, object_P],
        _standing(people, np.zeros(len(people.boxes_N4), int), scene.people, stretch_4)[person_P],
        _standing(objects, objects.evidence_NK.argmax(1), scene.objects, stretch_4)[object_P],
    ]
    cues_PC = np.concatenate(cues, 1, dtype=np.float32)
    return PairInputs(
        people.appearance_NRA, objects.appearance_NRA, objects.evidence_NK, scene.grid_TA, pairs_P2, cues_PC
    )


def _placement(people_N4: np.ndarray, objects_M4: np.ndarray) -> np.ndarray:
    """[N, M, 13]. Left and right are not told apart."""
    person_N14 = people_N4[:, None]
    size_N12, size_M2 = person_N14[..., 2:] - person_N14[..., :2], objects_M4[:, 2:] - objects_M4[:, :2]
    edges_NM4 = (objects_M4 - np.tile(person_N14[..., :2], 2)) / np.tile(size_N12, 2) * 2 - 1
    centre_NM2 = (edges_NM4[..., :2] + edges_NM4[..., 2:]) / 2
    sideways_NM, gap_NM = np.abs(centre_NM2[..., 0]), gaps(people_N4, objects_M4)
    distances = [sideways_NM, sideways_NM * size_N12[..., 0] / size_N12[..., 1], centre_NM2[..., 1]]
    distances += [edges_NM4[..., 1], edges_NM4[..., 3], 3 * gap_NM]
    shares = [iou(people_N4, objects_M4), covered(people_N4, objects_M4), covered(objects_M4, people_N4).T, gap_NM == 0]
    ratio_NM2 = np.log(size_M2 / size_N12)
    scale = [ratio_NM2[..., 0] + 0.7, ratio_NM2[..., 1] + 1, ratio_NM2.mean(-1) + 0.8]
    return np.stack([*np.arcsinh(distances), *(2 * share - 0.5 for share in shares), *scale], -1)


def _rivalry(scene: Scene, people: Boxes, objects: Boxes) -> np.ndarray:
    """[N, M, 6]: whether another person has a better claim to the object, or another such object to the person."""

    def claims(who: Boxes, what: Boxes) -> np.ndarray:
        near_NM = np.exp(-4 * gaps(who.boxes_N4, what.boxes_N4)) * (1 + covered(who.boxes_N4, what.boxes_N4)) / 2
        return near_NM * (iou(who.boxes_N4, what.boxes_N4) < 0.99)

    own_NM, class_M = claims(people, objects), objects.evidence_NK.argmax(1)
    other_person_NO = iou(people.boxes_N4, scene.people.boxes_N4) < 0.5
    rival_OM = sigmoid(scene.people.sureness_N)[:, None] * claims(scene.people, objects)
    rival_NM = (other_person_NO[..., None] * rival_OM).max(1, initial=0)

    other_object_OM = iou(scene.objects.boxes_N4, objects.boxes_N4) < 0.5
    alike_OM = other_object_OM * sigmoid(scene.objects.evidence_NK)[:, class_M]
    alike_NM = (claims(people, scene.objects)[..., None] * alike_OM).max(1, initial=0)
    person_NM, object_NM = own_NM * sigmoid(people.sureness_N)[:, None], own_NM * sigmoid(objects.sureness_N)
    odds = [np.log((own + 0.05) / (other + 0.05)) for own, other in ((person_NM, rival_NM), (object_NM, alike_NM))]
    return np.stack([3 * person_NM, 3 * rival_NM, 3 * object_NM, 3 * alike_NM, *odds], -1)


def _standing(own: Boxes, class_N: np.ndarray, others: Boxes, stretch_4: np.ndarray) -> np.ndarray:
    """[N, 11]: a box's size and place, and how it compares with the scene's other boxes of its class."""
    boxes_N4, log_area_N = own.boxes_N4, np.log(areas(own.boxes_N4))
    log_size_N2 = np.log(np.diff((boxes_N4 * stretch_4).reshape(-1, 2, 2), axis=1)[:, 0])
    centre_N2 = boxes_N4[:, :2] + boxes_N4[:, 2:] - 1
    scores_NO, overlap_NO = sigmoid(others.evidence_NK).T[class_N], iou(boxes_N4, others.boxes_N4)
    own_N = sigmoid(own.sureness_N)
    better_NO = (scores_NO > own_N[:, None]) * (overlap_NO < SELF_IOU) * scores_NO
    inside_NO, around_NO = covered(others.boxes_N4, boxes_N4).T, covered(boxes_N4, others.boxes_N4)
    largest_N = np.maximum((scores_NO * np.sqrt(areas(others.boxes_N4))).max(1, initial=0), 1e-3)
    cues = [
        log_area_N / 2 + 1.5,
        log_size_N2[:, 0] - log_size_N2[:, 1],
        2 * np.abs(centre_N2[:, 0]),
        2 * centre_N2[:, 1],
        (np.abs(boxes_N4 - 0.5) > 0.49).mean(1) * 2,
        np.log(own_N / np.maximum(scores_NO.max(1, initial=0), own_N)),
        (np.log(own_N / largest_N) + log_area_N / 2).clip(-4, 0),
        np.log1p(better_NO.sum(1)),
        *(3 * (better_NO * share_NO).max(1, initial=0) for share_NO in (overlap_NO, inside_NO, around_NO)),
    ]
    return np.stack(cues, 1)
