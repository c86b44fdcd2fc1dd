"""COCO files, and LVIS files, which add what is known of each class in each image."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Annotated, Literal, cast

from pydantic import Field, FiniteFloat, NonNegativeFloat, NonNegativeInt, TypeAdapter

from lookalike.datasets.image_files import find_images, image_folder, known_sizes, stored_path
from lookalike.datasets.labels import Box, LabelledSet, class_name, labelled_image, relative_path, turned_box
from lookalike.datasets.predictions import Files, Predictions, json_list, pieces
from lookalike.datasets.problems import raise_together, reading

MAIN_FILE = "annotations.json"

Id = int | str


@dataclass(slots=True)
class CocoImage:
    id: Id
    width: NonNegativeInt | None = None
    height: NonNegativeInt | None = None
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
class CvatAttributes:
    occluded: object = None
    """CVAT always writes it."""
    is_crowd: object = False
    rotation: FiniteFloat = 0


@dataclass(slots=True)
class CocoAnnotation:
    image_id: Id
    category_id: Id
    bbox: tuple[FiniteFloat, FiniteFloat, NonNegativeFloat, NonNegativeFloat]
    iscrowd: bool = False
    attributes: Annotated[CvatAttributes | object, Field(union_mode="left_to_right")] = None

    @property
    def cvat(self) -> CvatAttributes | None:
        is_cvats = isinstance(self.attributes, CvatAttributes) and self.attributes.occluded is not None
        return cast(CvatAttributes, self.attributes) if is_cvats else None

    @property
    def is_crowd(self) -> bool:
        """CVAT sets `iscrowd` on every mask, since COCO's own masks are all crowds."""
        return self.iscrowd and (not self.cvat or self.cvat.is_crowd in (True, "true"))

    @property
    def box(self) -> Box:
        x, y, width, height = self.bbox
        return turned_box((x, y, x + width, y + height), self.cvat.rotation if self.cvat else 0)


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
        if images_dir and not any(map(Path.is_file, paths)):
            paths = find_images(paths, images_dir)
        sizes = known_sizes(paths, [(image.width, image.height) for image in file.images])

    names = {category.id: class_name(category.name) for category in file.categories}
    objects: dict[tuple[Id, bool], list[tuple[str, Box]]] = defaultdict(list)
    for annotation in file.annotations:
        objects[annotation.image_id, annotation.is_crowd].append((names[annotation.category_id], annotation.box))
    images = [
        replace(
            labelled_image(image_path, *size, objects[image.id, False]),
            crowds=tuple(objects[image.id, True]),
            absent=None if image.neg_category_ids is None else frozenset(names[id] for id in image.neg_category_ids),
            partly_labelled=frozenset(names[id] for id in image.not_exhaustive_category_ids),
        )
        for image, image_path, size in zip(file.images, paths, sizes, strict=True)
    ]
    kept = sum(len(image.labels) + len(image.crowds) for image in images)
    return LabelledSet(
        path,
        images,
        list(dict.fromkeys(names.values())),
        frequencies={names[category.id]: category.frequency for category in file.categories if category.frequency},
        skipped_boxes=len(file.annotations) - kept,
        lists_classes=True,
    )


def _broken_references(file: CocoFile) -> list[str]:
    images, categories = Counter(image.id for image in file.images), Counter(each.id for each in file.categories)
    problems = [
        f"{count} {kind} have the id {id!r}"
        for kind, counts in (("images", images), ("categories", categories))
        for id, count in counts.items()
        if count > 1
    ]
    unnamed = {each.id for each in file.categories if not class_name(each.name)}
    for index, annotation in enumerate(file.annotations):
        if annotation.category_id in unnamed:
            problems.append(f"annotations[{index}] has category_id {annotation.category_id!r}, whose name is empty")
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
    for path, part in ((MAIN_FILE, predictions), *predictions.splits("{}.json")):
        yield path, _document(part)


def _document(predictions: Predictions) -> Iterator[str]:
    ids = dict(zip(predictions.classes, count(1)))  # readers take 0 for the background
    yield '{"info": {"description": "Model-labelled by Lookalike"}, "licenses": [],\n"categories": '
    yield from json_list({"id": id, "name": name, "supercategory": ""} for name, id in ids.items())
    yield ',\n"images": '
    yield from json_list(
        {"id": id, "file_name": entry.name, "width": entry.result.width, "height": entry.result.height}
        for id, entry in enumerate(predictions.entries(), 1)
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
                "area": detection.area or round((x2 - x1) * (y2 - y1), 2),
                "iscrowd": 0,
                "segmentation": [list(chain(*piece)) for piece in pieces(detection) if predictions.has_masks],
                "score": round(detection.score, 4),
            }
