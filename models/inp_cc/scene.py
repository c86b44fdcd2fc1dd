"""The `small` design's view of an image: likely people and objects, and what is known of each. Imports no torch.

Boxes are (x1, y1, x2, y2) as fractions of the image.
"""

from typing import NamedTuple

import numpy as np

from lookalike.models.inp_cc.suppression import survivors
from lookalike.models.overlap import areas, intersections, iou
from lookalike.models.rescoring.cues import sigmoid

MAX_PEOPLE, MAX_OBJECTS = 16, 48
SOMEONE_SCORE, LEAST_PERSON_SCORE = 0.4, 0.12
"""An image has people if one is as clear as the first. Fainter ones then count too."""
SAME_BOX_IOU = 0.6
NO_EVIDENCE, CERTAIN = -6.0, 1.5
"""Logits: of a class where the detector has no box, and of a box that the caller vouches for."""
GRID_SIDE = 4
REGIONS = 3
"""Inside a box, round it, and its top, which for a person is the head."""
LEAST_SIDE = 1e-3


class Boxes(NamedTuple):
    boxes_N4: np.ndarray
    sureness_N: np.ndarray
    """The logit that the box holds anything."""
    evidence_NK: np.ndarray
    """The detector's logit for each object class."""
    appearance_NRA: np.ndarray

    def select(self, which: np.ndarray) -> Boxes:
        return Boxes(*(array[which] for array in self))

    def joined(self, other: Boxes) -> Boxes:
        return Boxes(*map(np.concatenate, zip(self, other, strict=True)))


class Proposals(NamedTuple):
    """The detector's raw answer for every class of the vocabulary. It does not depend on what a request asks."""

    boxes_Q4: np.ndarray
    logits_QK: np.ndarray
    """Class 0 is the person."""
    appearance_HWA: np.ndarray

    def describe(self, boxes_N4: np.ndarray, sureness_N: np.ndarray | float = CERTAIN) -> Boxes:
        far_N2 = np.maximum(boxes_N4[:, 2:], boxes_N4[:, :2] + LEAST_SIDE)
        boxes_N4 = np.concatenate([boxes_N4[:, :2], far_N2], 1)
        evidence_NK = np.full((len(boxes_N4), self.logits_QK.shape[1]), NO_EVIDENCE, np.float32)
        for row, same_Q in enumerate(iou(boxes_N4, self.boxes_Q4) > SAME_BOX_IOU):
            evidence_NK[row] = self.logits_QK[same_Q].max(0, initial=NO_EVIDENCE)
        cell_2 = 1 / np.array(self.appearance_HWA.shape[1::-1], np.float32)
        margin_N2 = np.maximum(0.25 * (boxes_N4[:, 2:] - boxes_N4[:, :2]), 2 * cell_2)
        top_N4 = boxes_N4.copy()
        top_N4[:, 3] -= 0.7 * (boxes_N4[:, 3] - boxes_N4[:, 1])
        wider_N4 = boxes_N4 + np.concatenate([-margin_N2, margin_N2], 1)
        regions_NR4 = np.stack([boxes_N4, wider_N4, top_N4], 1)
        appearance_NRA = self.pooled(regions_NR4.reshape(-1, 4)).reshape(-1, REGIONS, self.appearance_HWA.shape[-1])
        return Boxes(boxes_N4, np.zeros(len(boxes_N4), np.float32) + sureness_N, evidence_NK, appearance_NRA)

    def pooled(self, boxes_N4: np.ndarray) -> np.ndarray:
        """[N, A]: the mean of appearance in each box, weighted towards its middle, with values of about unit size."""
        rows, columns, width = self.appearance_HWA.shape
        across_NW, down_NH = _bell(boxes_N4[:, 0::2], columns), _bell(boxes_N4[:, 1::2], rows)
        weights_NT = (down_NH[:, :, None] * across_NW[:, None]).reshape(-1, rows * columns)
        sums_NA = weights_NT @ self.appearance_HWA.reshape(-1, width)
        return sums_NA * (width**0.5 / np.linalg.norm(sums_NA, axis=1, keepdims=True).clip(1e-12))


class Scene(NamedTuple):
    people: Boxes
    objects: Boxes
    """The people are among them, since one may be looked at or carried."""
    grid_TA: np.ndarray
    """The appearance map, coarsely."""
    aspect: float
    """Width over height."""
    more_people: bool
    """Whether a clear one was left out for want of room."""
    more_objects: bool


def shows_someone(person_logits: np.ndarray) -> bool:
    return bool((sigmoid(person_logits) >= SOMEONE_SCORE).any())


def scene_of(proposals: Proposals) -> Scene:
    person_Q, object_Q = proposals.logits_QK[:, 0], proposals.logits_QK[:, 1:].max(1)
    likely = np.flatnonzero((sigmoid(person_Q) >= LEAST_PERSON_SCORE) & shows_someone(person_Q))
    people_N4, person_N = _distinct(proposals.boxes_Q4[likely], person_Q[likely])
    # Size counts, so that in a crowd the few in front are kept.
    kept, other_people = np.split(np.argsort(-person_N - 0.25 * np.log(areas(people_N4)), stable=True), [MAX_PEOPLE])
    people = proposals.describe(people_N4[kept], person_N[kept])

    likely = np.flatnonzero(object_Q > NO_EVIDENCE)
    objects_N4, object_N = _distinct(proposals.boxes_Q4[likely], object_Q[likely])
    reach_N = (people.sureness_N.clip(max=0)[:, None] - 2 * gaps(people.boxes_N4, objects_N4)).max(0, initial=-9)
    kept, other_objects = np.split(np.argsort(-object_N - reach_N.clip(-3), stable=True), [MAX_OBJECTS])
    objects = proposals.describe(objects_N4[kept], object_N[kept])

    corners_T2 = np.stack(np.meshgrid(*[np.arange(GRID_SIDE, dtype=np.float32)] * 2), -1).reshape(-1, 2)
    grid_TA = proposals.pooled(np.concatenate([corners_T2, corners_T2 + 1], 1) / GRID_SIDE)
    more = (bool((logits_N > 0).any()) for logits_N in (person_N[other_people], object_N[other_objects]))
    return Scene(
        people,
        objects.joined(people),
        grid_TA,
        proposals.appearance_HWA.shape[1] / proposals.appearance_HWA.shape[0],
        *more,
    )


def gaps(people_N4: np.ndarray, objects_M4: np.ndarray) -> np.ndarray:
    """[N, M]: the distance between two boxes' edges, in sizes of the person."""
    people_N14 = people_N4[:, None]
    apart_NM2 = np.maximum(people_N14[..., :2] - objects_M4[:, 2:], objects_M4[:, :2] - people_N14[..., 2:]).clip(0)
    return np.linalg.norm(apart_NM2, axis=-1) / np.sqrt(areas(people_N4))[:, None]


def covered(a_N4: np.ndarray, b_M4: np.ndarray) -> np.ndarray:
    """[N, M]: the share of each of the second boxes that lies in each of the first."""
    return intersections(a_N4, b_M4) / areas(b_M4)


def _distinct(boxes_Q4: np.ndarray, logits_Q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One box for each cluster of boxes, which is their mean with the surer counting more, and its logit."""
    same_QQ = iou(boxes_Q4, boxes_Q4) > SAME_BOX_IOU
    kept_Q = survivors(same_QQ, logits_Q)
    weights_NQ = same_QQ[kept_Q] * (logits_Q <= logits_Q[kept_Q, None]) * sigmoid(logits_Q) ** 2
    return (weights_NQ @ boxes_Q4 / weights_NQ.sum(1, keepdims=True)).astype(np.float32), logits_Q[kept_Q]


def _bell(edges_N2: np.ndarray, cells: int) -> np.ndarray:
    centres = (np.arange(cells, dtype=np.float32) + 0.5) / cells
    reach_NW = np.abs(centres - edges_N2.mean(1, keepdims=True)) / (np.diff(edges_N2) / 2 + 0.6 / cells)
    return (1 - reach_NW**2).clip(0)
