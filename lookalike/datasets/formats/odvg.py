"""ODVG files: JSON Lines with one image a line, which hold either detection or grounding labels."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import FiniteFloat, PositiveInt, TypeAdapter

from lookalike.datasets.head_nouns import head_nouns
from lookalike.datasets.image_files import image_folder
from lookalike.datasets.labels import Box, LabelledSet, class_name, labelled_image, relative_path
from lookalike.datasets.problems import reading

Corners = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


@dataclass(slots=True)
class Instance:
    bbox: Corners
    label: int
    category: str | None = None


@dataclass(slots=True)
class Region:
    bbox: list[Corners] | Corners
    phrase: str | list[str]


@dataclass(slots=True)
class Detection:
    instances: list[Instance]


@dataclass(slots=True)
class Grounding:
    regions: list[Region]


@dataclass(slots=True)
class Line:
    filename: str
    width: PositiveInt
    height: PositiveInt
    detection: Detection | None = None
    grounding: Grounding | None = None


def read_odvg(path: Path, images_dir: Path | None = None, label_map: Path | None = None) -> LabelledSet:
    """Without `label_map`, a detection's class is its `category`."""
    names = None
    if label_map is not None:
        with reading(label_map):
            names = TypeAdapter(dict[int, str]).validate_python(json.loads(label_map.read_bytes()))
    adapter, lines, objects = TypeAdapter(Line), list[Line](), []
    with reading(path), path.open(encoding="utf-8-sig") as file:
        for number, text in enumerate(file, 1):
            if text.strip():
                with reading(f"line {number}"):
                    lines.append(adapter.validate_python(json.loads(text)))
                    if (lines[-1].grounding is None) != (lines[0].grounding is None):
                        raise ValueError("detection and grounding lines must be in separate files")
                    objects.append(_objects(lines[-1], names))

    grounding = any(line.grounding is not None for line in lines)
    if grounding:
        nouns = head_nouns(phrase for found in objects for phrase, _ in found)
        objects = [[(nouns[phrase], box) for phrase, box in found if nouns[phrase]] for found in objects]
    files = [relative_path(line.filename) for line in lines]
    folder = images_dir or image_folder(path, files)
    images = [
        labelled_image(folder / name, line.width, line.height, found)
        for name, line, found in zip(files, lines, objects, strict=True)
    ]
    classes = {label for image in images for label in image.labels} | set(map(class_name, (names or {}).values()))
    skipped = sum(map(len, objects)) - sum(len(image.labels) for image in images)
    return LabelledSet(path, images, sorted(classes), "grounding" if grounding else "detection", skipped_boxes=skipped)


def _objects(line: Line, names: dict[int, str] | None) -> list[tuple[str, Box]]:
    """Each box with its class name or its phrase."""
    objects: list[tuple[str, Box]] = []
    if line.grounding is not None:
        for region in line.grounding.regions:
            phrase = class_name(region.phrase if isinstance(region.phrase, str) else " ".join(region.phrase))
            if not phrase:
                raise ValueError("a region has an empty phrase")
            objects += [(phrase, box) for box in (region.bbox if isinstance(region.bbox, list) else [region.bbox])]
    elif line.detection is not None:
        for instance in line.detection.instances:
            name = instance.category if names is None else names.get(instance.label)
            if name is None or not class_name(name):
                raise ValueError(f"label {instance.label} has no name: give it a category, or an entry in label_map")
            objects.append((class_name(name), instance.bbox))
    else:
        raise ValueError("it has neither `detection` nor `grounding`")
    return objects
