"""Labelled interactions, from the PPDM layout of HICO-DET and V-COCO or from that of SWIG-HOI."""

import json
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveInt, TypeAdapter

from lookalike.datasets.image_files import check_shapes, image_folder, require_files
from lookalike.datasets.labels import LabelledImage, LabelledSet, labelled_image, relative_path
from lookalike.datasets.problems import FileError, raise_together, reading
from lookalike.models.inp_cc.config import InteractionClass
from lookalike.training.interactions.tables import NO_INTERACTION, ClassTable, read_table

NAMES_FILE = "labels.json"
BENCHMARK_FOLDERS = ("images/train2015", "images/test2015", "images_512")

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class InteractionImage:
    image: LabelledImage
    """With every box, whether or not it is in a pair."""
    boxes_M24: np.ndarray
    """The person and the object of each interaction, as xyxy fractions of the image."""
    classes: tuple[InteractionClass, ...]

    def only(self, kept_M: np.ndarray) -> InteractionImage:
        rows = np.flatnonzero(kept_M)
        return replace(self, boxes_M24=self.boxes_M24[rows], classes=tuple(self.classes[row] for row in rows))


@dataclass(frozen=True)
class InteractionSet:
    source: Path
    images: Sequence[InteractionImage]
    table: ClassTable

    def without(self, classes: Collection[InteractionClass]) -> InteractionSet:
        """An image that shows any of them is dropped whole."""
        return replace(self, images=[image for image in self.images if not any(c in classes for c in image.classes)])

    def hold_out(self, share: float) -> tuple[InteractionSet, InteractionSet]:
        _, held = LabelledSet(self.source, [each.image for each in self.images], []).hold_out(share)
        out = set(held.images)
        rest, part = ([each for each in self.images if (each.image in out) == side] for side in (False, True))
        return replace(self, images=rest), replace(self, images=part)


class _Box(BaseModel):
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    category_id: int


class _Link(BaseModel):
    subject_id: NonNegativeInt
    object_id: NonNegativeInt
    verb_id: Annotated[int, Field(validation_alias=AliasChoices("category_id", "action_id"))]


class _Record(BaseModel):
    file_name: str
    width: PositiveInt
    height: PositiveInt
    boxes: Annotated[list[_Box], Field(validation_alias=AliasChoices("annotations", "box_annotations"))]
    links: Annotated[list[_Link], Field(validation_alias=AliasChoices("hoi_annotation", "hoi_annotations"))]


def read_interactions(
    path: Path, names: Path | None = None, images_dir: Path | None = None, decode: bool = True
) -> InteractionSet:
    """`names` is by default the labels.json beside `path`."""
    names = names or path.with_name(NAMES_FILE)
    for file, what in ((path, "a JSON file of interactions"), (names, "the table that names their ids")):
        if not file.is_file():
            raise FileError(f"{file} is not a file: expected {what}")
    table = read_table(names)
    with reading(path):
        records = TypeAdapter(list[_Record]).validate_python(json.loads(path.read_bytes()))
        raise_together([problem for record in records for problem in _broken_references(record, table)])
        if not any(record.links for record in records):
            raise ValueError(f"its {len(records)} images have no interactions")
    files = [relative_path(record.file_name) for record in records]
    usual = [path.absolute().parent.parent / below for below in BENCHMARK_FOLDERS]
    folder = images_dir or next((each for each in usual if (each / files[0]).is_file()), image_folder(path, files))
    images = [_image(record, folder / file, table) for record, file in zip(records, files, strict=True)]
    if decode:
        check_shapes([each.image for each in images])
    else:
        require_files([each.image.path for each in images])
    log.info("%s: %d images, %d interactions", path, len(images), sum(len(each.classes) for each in images))
    return InteractionSet(path, images, table)


def _broken_references(record: _Record, table: ClassTable) -> list[str]:
    problems = [
        f"the object id {b.category_id} has no name" for b in record.boxes if b.category_id not in table.objects
    ]
    for link in record.links:
        if link.verb_id not in table.verbs:
            problems.append(f"the verb id {link.verb_id} has no name")
        if (last := max(link.subject_id, link.object_id)) >= len(record.boxes):
            problems.append(f"an interaction names box {last}, and there are {len(record.boxes)}, counted from 0")
    return [f"{record.file_name}: {problem}" for problem in problems]


def _image(record: _Record, path: Path, table: ClassTable) -> InteractionImage:
    objects = [(table.objects[box.category_id], box.bbox) for box in record.boxes]
    links = [link for link in record.links if table.verbs[link.verb_id] != NO_INTERACTION]
    pixels_M24 = np.array([[objects[link.subject_id][1], objects[link.object_id][1]] for link in links], np.float32)
    boxes_M24 = (pixels_M24.reshape(-1, 2, 4) / np.array([record.width, record.height] * 2, np.float32)).clip(0, 1)
    classes = tuple((table.verbs[link.verb_id], objects[link.object_id][0]) for link in links)
    whole = InteractionImage(labelled_image(path, record.width, record.height, objects), boxes_M24, classes)
    return whole.only((boxes_M24[..., 2:] - boxes_M24[..., :2]).min((1, 2)) > 0)
