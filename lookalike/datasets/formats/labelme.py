"""LabelMe: a JSON file of shapes for each image."""

import json
import math
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from lookalike.datasets.image_files import files_below, find_images, known_sizes, stored_path
from lookalike.datasets.labels import LabelledSet, class_name, enclosing_box, labelled_image, relative_path
from lookalike.datasets.problems import read_each, reading

Point = tuple[FiniteFloat, FiniteFloat]

WITHOUT_AREA = ("point", "points", "line", "linestrip")
OWN_KEY = re.compile(rb'"(shapes|imagePath|imageData)"\s*:')


class Shape(BaseModel):
    label: str = Field(pattern=r"\S")
    points: list[Point] = Field(min_length=1)
    shape_type: str | None = None
    group_id: int | None = None
    """Shapes that share it and their label are parts of one object."""

    def outline(self) -> list[Point]:
        if self.shape_type != "circle":
            return self.points
        (x, y), radius = self.points[0], math.dist(self.points[0], self.points[-1])
        return [(x - radius, y - radius), (x + radius, y + radius)]


class Document(BaseModel):
    shapes: list[Shape]
    image: str = Field(alias="imagePath")
    width: NonNegativeInt | None = Field(default=None, alias="imageWidth")
    height: NonNegativeInt | None = Field(default=None, alias="imageHeight")


def is_labelme(file: Path) -> bool:
    if file.suffix.lower() != ".json" or not file.is_file():
        return False
    with file.open("rb") as opened:
        return bool(OWN_KEY.search(opened.read(4096)))


def labelme_files(path: Path) -> list[Path]:
    return list(filter(is_labelme, files_below(path, {".json"}) if path.is_dir() else [path]))


def read_labelme(path: Path, images_dir: Path | None = None) -> LabelledSet:
    """`path` is one JSON file, or a folder with some in it or below it."""
    files = labelme_files(path)
    documents = read_each(files, _parse)
    paths = [_image_path(file, document) for file, document in zip(files, documents, strict=True)]
    if images_dir:
        with reading(path):
            paths = find_images(paths, images_dir)
    images, skipped = [], 0
    sizes = known_sizes(paths, [(document.width, document.height) for document in documents])
    for document, image, size in zip(documents, paths, sizes, strict=True):
        outlines = defaultdict[tuple[str, object], list[Point]](list)
        for index, shape in enumerate(document.shapes):
            if shape.shape_type in WITHOUT_AREA:
                skipped += 1
            else:
                group = ("alone", index) if shape.group_id is None else shape.group_id
                outlines[class_name(shape.label), group] += shape.outline()
        objects = [(name, enclosing_box(points)) for (name, _), points in outlines.items()]
        unboxed = frozenset(class_name(shape.label) for shape in document.shapes if shape.shape_type in WITHOUT_AREA)
        images.append(replace(labelled_image(image, *size, objects), partly_labelled=unboxed))
        skipped += len(objects) - len(images[-1].labels)
    classes = sorted({label for image in images for label in (*image.labels, *image.partly_labelled)})
    return LabelledSet(path, images, classes, skipped_boxes=skipped)


def _parse(file: Path) -> Document:
    with reading(file):
        return Document.model_validate(json.loads(file.read_bytes()))


def _image_path(file: Path, document: Document) -> Path:
    """`imagePath` goes stale when the files are moved, or both are renamed."""
    named = relative_path(document.image)
    guesses = [file.with_suffix(named.suffix), file.parent / named, file.parent / named.name]
    return next(filter(Path.is_file, map(stored_path, guesses)), file.parent / named)
