"""Which detections are right, at an IoU of 0.5, and what follows from that: F1, its best threshold, and confusions."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lookalike.datasets.labels import LabelledImage, LabelledSet
from lookalike.models.overlap import areas, intersections, iou

SAME_OBJECT_IOU = 0.5


class Judged(NamedTuple):
    """The detections that are either right or wrong, and aligned with them:"""

    detections: np.ndarray
    right_N: np.ndarray
    lies_on_N: np.ndarray
    """The class of the true box that each lies on, or -1."""

    def select(self, which_N: np.ndarray) -> Judged:
        return Judged(*(array[which_N] for array in self))

    def f1(self, objects: int) -> float:
        """In percent."""
        return 200 * int(self.right_N.sum()) / max(len(self.right_N) + objects, 1)

    def best_threshold(self, objects: int) -> tuple[float, float] | None:
        """The threshold with the highest F1, halfway between two scores, and that F1. None if nothing is right."""
        if not self.right_N.any():
            return None
        order_N = np.argsort(-self.detections["score"], stable=True)
        scores_N = self.detections["score"][order_N].astype(float)
        next_N = np.append(scores_N[1:], 0)
        f1_N = 200 * self.right_N[order_N].cumsum() / (np.arange(1, len(order_N) + 1) + objects)
        best = np.argmax(f1_N * (scores_N > next_N))  # no threshold parts equal scores
        return float(scores_N[best] + next_N[best]) / 2, float(f1_N[best])

    def confusions(self) -> Counter[tuple[int, int]]:
        """How often an object of one class was taken for another."""
        pairs = zip(self.lies_on_N.tolist(), self.detections["label"].tolist(), strict=True)
        return Counter((true, found) for true, found in pairs if true not in (-1, found))


def match(found_N4: np.ndarray, true_M4: np.ndarray) -> np.ndarray:
    """[N]: the index of each box's true one, or -1. Boxes come best first, and each takes the closest that is left."""
    iou_MN, true_N = iou(true_M4, found_N4), np.full(len(found_N4), -1)
    for index in np.flatnonzero((iou_MN >= SAME_OBJECT_IOU).any(0)):
        if iou_MN[closest := iou_MN[:, index].argmax(), index] >= SAME_OBJECT_IOU:
            true_N[index], iou_MN[closest] = closest, 0
    return true_N


def judge(truth: LabelledSet, detections: np.ndarray) -> Judged:
    """`detections` are of `DETECTION`. As for AP, those in a crowd, or of a class that went unchecked, are left out."""
    ids = {name: index for index, name in enumerate(truth.classes)}
    detections = detections[np.lexsort([-detections["score"], detections["label"], detections["image"]])]
    judged = Judged(detections, np.zeros(len(detections), bool), np.full(len(detections), -1))
    counts_N = np.ones(len(detections), bool)
    for index, label, rows in _groups(detections):
        image, found_N4 = truth.images[index], detections["box"][rows]
        class_M = np.array([ids[name] for name in image.labels], int)
        judged.right_N[rows] = right_N = match(found_N4, image.boxes_M4[class_M == label]) >= 0
        counts_N[rows] = right_N | ~_excused(image, truth.classes[label], found_N4)
        if len(class_M):
            iou_MN = iou(image.boxes_M4, found_N4)
            closest_N = np.where(iou_MN.max(0) >= SAME_OBJECT_IOU, class_M[iou_MN.argmax(0)], -1)
            judged.lies_on_N[rows] = np.where(right_N, label, closest_N)
    return judged.select(counts_N)


def _groups(ordered: np.ndarray) -> Iterator[tuple[int, int, slice]]:
    """The rows of each class in each image."""
    keys_K2, starts_K, counts_K = np.unique(
        np.stack([ordered["image"], ordered["label"]], 1), axis=0, return_index=True, return_counts=True
    )
    for (image, label), start, count in zip(keys_K2.tolist(), starts_K, counts_K, strict=True):
        yield image, label, slice(start, start + count)


def _excused(image: LabelledImage, name: str, found_N4: np.ndarray) -> np.ndarray:
    """[N]: the boxes that may be of an object that the labels leave out."""
    if name in image.partly_labelled or (image.absent is not None and name not in {*image.absent, *image.labels}):
        return np.ones(len(found_N4), bool)
    crowds_C4 = np.array([box for label, box in image.crowds if label == name]).reshape(-1, 4)
    return (intersections(crowds_C4, found_N4) >= SAME_OBJECT_IOU * areas(found_N4)).any(0)
