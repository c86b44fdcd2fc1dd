"""COCO AP and LVIS fixed AP, by faster-coco-eval."""

from collections import Counter
from typing import Any, Literal

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from lookalike.datasets.labels import LabelledSet

COCO_PER_IMAGE = 100
"""COCO counts this many detections of a class in an image."""
LVIS_PER_CLASS = 10_000
"""Fixed AP counts this many detections of a class in the whole set."""

DETECTION = np.dtype([("image", np.int32), ("label", np.int32), ("score", np.float32), ("box", np.float32, 4)])
"""Indices into a set's `images` and `classes`, and a pixel xyxy box."""


def average_precision(truth: LabelledSet, detections: np.ndarray, *, skip_first: bool = False) -> dict[str, float]:
    """In percent. A set that gives the frequencies of its classes is scored by LVIS's rules.

    With `skip_first`, each class's first object in an image is neither a hit nor a miss, as it was the example.
    """
    lvis = bool(truth.frequencies)
    if lvis:
        detections = best_of_each("label", detections, LVIS_PER_CLASS)
    rows = zip(*(detections[name].tolist() for name in ("image", "label", "box", "score")), strict=True)
    found = [_annotation(image, label, box) | {"score": score} for image, label, box, score in rows]
    coco = COCO(_as_coco(truth, skip_first))
    run = COCOeval_faster(coco, coco.loadRes(found), "bbox", lvis_style=lvis, print_function=lambda _: None)
    run.params.maxDets = [LVIS_PER_CLASS if lvis else most_per_class(truth)]
    run.params.areaRng = run.params.areaRng[:1]  # objects of all sizes together
    run.evaluate()
    run.accumulate()

    precision = run.eval["precision"][..., 0, 0]  # [IoU from 0.5 to 0.95, recall, class]; -1 for a class with no box
    parts = {"AP": precision, "AP50": precision[0], "AP75": precision[5]}
    for group in "rcf" if lvis else "":
        parts[f"AP{group}"] = precision[..., [truth.frequencies.get(name) == group for name in truth.classes]]
    return {name: 100 * float(part[part >= 0].mean()) for name, part in parts.items() if (part >= 0).any()}


def most_per_class(truth: LabelledSet) -> int:
    """How many detections of a class count in one image: COCO's number, unless it would cap a perfect answer."""
    return max([COCO_PER_IMAGE, *(count for image in truth.images for count in Counter(image.labels).values())])


def best_of_each(field: Literal["image", "label"], detections: np.ndarray, count: int) -> np.ndarray:
    ordered = detections[np.lexsort([-detections["score"], detections[field]])]
    place = np.arange(len(ordered)) - np.searchsorted(ordered[field], ordered[field])
    return ordered[place < count]


def _annotation(image: int, label: int, box: Any) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, box)
    return {"image_id": image, "category_id": label, "bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}


def _as_coco(truth: LabelledSet, skip_first: bool) -> dict[str, Any]:
    ids, images = {name: index for index, name in enumerate(truth.classes)}, []
    annotations: list[dict[str, Any]] = []
    for index, image in enumerate(truth.images):
        images.append(
            {
                "id": index,
                "neg_category_ids": [ids[name] for name in image.absent or ()],
                "not_exhaustive_category_ids": [ids[name] for name in image.partly_labelled],
            }
        )
        start = len(annotations)
        for crowd, objects in enumerate([zip(image.labels, image.boxes_M4, strict=True), image.crowds]):
            annotations += [_annotation(index, ids[name], box) | {"iscrowd": crowd} for name, box in objects]
        for name in image.classes if skip_first else ():
            annotations[start + image.labels.index(name)]["area"] = -1  # COCO ignores a size that it is not scoring
    return {
        "images": images,
        "annotations": [annotation | {"id": id} for id, annotation in enumerate(annotations, 1)],
        "categories": [{"id": id, "frequency": truth.frequencies.get(name, "f")} for name, id in ids.items()],
    }
