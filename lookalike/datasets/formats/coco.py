"""COCO files, and LVIS files, which add what is known of each class in each image."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import FiniteFloat, NonNegativeFloat, PositiveInt, TypeAdapter

from lookalike.datasets.image_files import image_folder, stored_path
from lookalike.datasets.labels import Box, LabelledSet, class_name, labelled_image, relative_path
from lookalike.datasets.predictions import Files, Predictions, json_list
from lookalike.datasets.problems import raise_together, reading

MAIN_FILE = "annotations.json"

Id = int | str


@dataclass(slots=True)
class CocoImage:
    id: Id
    width: PositiveInt
    height: PositiveInt
    file_name: str = ""
    coco_url: str | None = None
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: tuple[Id, ...] = ()

    @property
    def name(self) -> Path:
        """LVIS v1 has no file names, only addresses that end in COCO's folder and file."""
        if not self.file_name and not self.coco_url:
            raise ValueError(f"image {self.id} has no file_name")
        return relative_path(self.file_name) if self.file_name else Path(*str(self.coco_url).split("/")[-2:])


@dataclass(slots=True)
class CocoAnnotation:
    image_id: Id
    category_id: Id
    bbox: tuple[FiniteFloat, FiniteFloat, NonNegativeFloat, NonNegativeFloat]
    iscrowd: bool = False


@dataclass(slots=True)
class CocoCategory:
    id: Id
    name: str
    frequency: Literal["r", "c", "f"] | None = None


@dataclass(slots=True)
class CocoFile:
    images: list[CocoImage]
    annotations: list[CocoAnnotation]
    categories: list[CocoCategory]


def read_coco(path: Path, images_dir: Path | None = None) -> LabelledSet:
    with reading(path):
        file = TypeAdapter(CocoFile).validate_python(json.loads(path.read_bytes()))
        raise_together(_broken_references(file))
        folder = images_dir or image_folder(path, [image.name for image in file.images])
        paths = [stored_path(folder / image.name) for image in file.images]
        # The file may have the paths of the machine that wrote it.
        if images_dir and not any(map(Path.is_file, paths)) and len({each.name for each in paths}) == len(paths):
            paths = [stored_path(images_dir / each.name) for each in paths]

    names = {category.id: class_name(category.name) for category in file.categories}
    objects: dict[tuple[Id, bool], list[tuple[str, Box]]] = defaultdict(list)
    for annotation in file.annotations:
        x, y, width, height = annotation.bbox
        box = (x, y, x + width, y + height)
        objects[annotation.image_id, annotation.iscrowd].append((names[annotation.category_id], box))
    images = [
        replace(
            labelled_image(image_path, image.width, image.height, objects[image.id, False]),
            crowds=tuple(objects[image.id, True]),
            absent=None if image.neg_category_ids is None else frozenset(names[id] for id in image.neg_category_ids),
            partly_labelled=frozenset(names[id] for id in image.not_exhaustive_category_ids),
        )
        for image, image_path in zip(file.images, paths, strict=True)
    ]
    kept = sum(len(image.labels) + len(image.crowds) for image in images)
    return LabelledSet(
        path,
        images,
        list(dict.fromkeys(names.values())),
        frequencies={names[category.id]: category.frequency for category in file.categories if category.frequency},
        skipped_boxes=len(file.annotations) - kept,
    )


def _broken_references(file: CocoFile) -> list[str]:
    images, categories = Counter(image.id for image in file.images), Counter(each.id for each in file.categories)
    problems = [
        f"{count} {kind} have the id {id!r}"
        for kind, counts in (("images", images), ("categories", categories))
        for id, count in counts.items()
        if count > 1
    ]
    for index, annotation in enumerate(file.annotations):
        if annotation.image_id not in images:
            problems.append(f"annotations[{index}] has image_id {annotation.image_id!r}, which no image has")
        if annotation.category_id not in categories:
            problems.append(f"annotations[{index}] has category_id {annotation.category_id!r}, which no category has")
    return problems + [
        f"image {image.id!r} lists the category {id!r}, which is not defined"
        for image in file.images
        for id in (*(image.neg_category_ids or ()), *image.not_exhaustive_category_ids)
        if id not in categories
    ]


def files(predictions: Predictions) -> Files:
    yield MAIN_FILE, _document(predictions)


def _document(predictions: Predictions) -> Iterator[str]:
    ids = dict(zip(predictions.classes, count(1)))  # readers take 0 for the background
    yield '{"info": {"description": "Model-labelled by Lookalike"}, "licenses": [],\n"categories": '
    yield from json_list({"id": id, "name": name, "supercategory": ""} for name, id in ids.items())
    yield ',\n"images": '
    yield from json_list(
        {"id": id, "file_name": name, "width": result.width, "height": result.height}
        for id, (_, name, result) in enumerate(predictions.entries(), 1)
    )
    yield ',\n"annotations": '
    yield from json_list(_annotations(predictions, ids))
    yield "}\n"


def _annotations(predictions: Predictions, category_ids: dict[str, int]) -> Iterator[object]:
    ids = count(1)
    for image_id, entry in enumerate(predictions.entries(), 1):
        for detection in entry.result.detections:
            x1, y1, x2, y2 = detection.box
            yield {
                "id": next(ids),
                "image_id": image_id,
                "category_id": category_ids[detection.label],
                "bbox": [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)],
                "area": round((x2 - x1) * (y2 - y1), 2),
                "iscrowd": 0,
                "segmentation": [],
                "score": round(detection.score, 4),
            }
