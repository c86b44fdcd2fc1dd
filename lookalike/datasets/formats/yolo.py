"""YOLO folders: a text file of boxes for each image, and the class names in a YAML file or in a list."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import yaml
from pydantic import BaseModel

from lookalike.datasets.image_files import IMAGE_SUFFIXES, files_below, measure_images, stem_key
from lookalike.datasets.labels import Box, LabelledSet, Split, class_name, labelled_image, relative_path
from lookalike.datasets.predictions import Entry, Files, Predictions
from lookalike.datasets.problems import FileError, raise_together, reading

MAIN_FILE = "data.yaml"
NAME_LISTS = ("classes.txt", "obj.names")
OVERSHOOT = 0.5
"""How far outside the image a value may lie before it is taken for pixels rather than for a loose box."""


class Description(BaseModel):
    """Ultralytics' `data.yaml`."""

    names: list[str] | dict[int, str]
    path: str = ""
    train: str | list[str] = ""
    val: str | list[str] = ""
    test: str | list[str] = ""
    kpt_shape: list[int] | None = None


def read_yolo(path: Path, split: Split) -> LabelledSet:
    """`path` is a `data.yaml`, or a list of names in the folder that holds the images and their labels."""
    with reading(path):
        if path.suffix.lower() in (".yaml", ".yml"):
            # The base loader keeps names such as "no" and "10" as text.
            description = Description.model_validate(yaml.load(path.read_bytes(), yaml.BaseLoader))
            places = _places(path, description, split)
        else:
            description = Description(names=list(filter(class_name, path.read_text("utf-8-sig").splitlines())))
            root = path.absolute().parent.parent if path.parent.name.lower() == "labels" else path.parent
            places = [next((each for each in root.iterdir() if each.name.lower() == "images"), root)]
    numbered = description.names.items() if isinstance(description.names, dict) else enumerate(description.names)
    names = {index: class_name(name) for index, name in numbered}

    pairs = [pair for place in places for pair in _images_and_labels(place)]
    if not pairs:
        raise FileError(f"{path} has no images: YOLO's lie beside their text files, or in images/ beside labels/")
    objects, problems = [], []
    for _, labels in pairs:
        try:
            objects.append(_read_boxes(labels, names, description.kpt_shape is not None) if labels else [])
        except FileError as error:
            problems.append(str(error))
    raise_together(problems)
    sizes = measure_images([image for image, _ in pairs])
    images = [
        labelled_image(image, w, h, [(name, (x1 * w, y1 * h, x2 * w, y2 * h)) for name, (x1, y1, x2, y2) in found])
        for (image, _), (w, h), found in zip(pairs, sizes, objects, strict=True)
    ]
    skipped = sum(map(len, objects)) - sum(len(image.labels) for image in images)
    return LabelledSet(path, images, list(dict.fromkeys(names.values())), skipped_boxes=skipped)


def _places(path: Path, description: Description, split: Split) -> list[Path]:
    entries = description.train if split == "train" else description.val or description.test
    if split == "train" and not (entries or description.val or description.test):
        entries = "images"  # supervision writes the names alone
    if not entries:
        raise ValueError(f"it has no {'train' if split == 'train' else 'val or test'} entry")
    places = []
    for entry in map(relative_path, [entries] if isinstance(entries, str) else entries):
        # `path` is often that of the machine it was written on, and Roboflow writes "../train" for "./train".
        guesses = [relative_path(description.path) / entry, entry, Path(*(p for p in entry.parts if p != ".."))]
        found = [path.parent / guess for guess in guesses if (path.parent / guess).exists()]
        if not found:
            raise ValueError(f"there is no {entry} in {path.parent}")
        places.append(found[0])
    return places


def _images_and_labels(place: Path) -> list[tuple[Path, Path | None]]:
    """The images of a folder or of a file that lists them, each with its label file if it has one."""
    if place.is_dir():
        images = files_below(place, IMAGE_SUFFIXES)
        folders = {place, _label_folder(place)}
    else:
        with reading(place):
            lines = place.read_text("utf-8-sig").splitlines()
        images = [place.parent / relative_path(line) for line in lines if line.strip()]
        folders = {folder for image in images for folder in (image.parent, _label_folder(image.parent))}
    labels = {stem_key(file): file for folder in folders for file in files_below(folder, {".txt"})}
    pairs = [
        (image, labels.get(stem_key(_label_folder(image.parent) / image.name)) or labels.get(stem_key(image)))
        for image in images
    ]
    if place.is_dir() and _label_folder(place) != place.absolute():
        unused = set(files_below(_label_folder(place), {".txt"})) - {file for _, file in pairs}
        raise_together([f"the image for {file} is missing" for file in sorted(unused) if file.name not in NAME_LISTS])
    return pairs


def _label_folder(images: Path) -> Path:
    """The same path with its last "images" as "labels"."""
    images = images.absolute()
    for folder in (images, *images.parents):
        if folder.name.lower() == "images":
            twins = [each for each in folder.parent.iterdir() if each.name.lower() == "labels"]
            return twins[0] / images.relative_to(folder) if twins else images
    return images


def _read_boxes(path: Path, names: Mapping[int, str], has_keypoints: bool) -> list[tuple[str, Box]]:
    """Classes and xyxy boxes, as fractions of the image."""
    with reading(path):
        lines = path.read_text("utf-8-sig").splitlines()
    objects = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            with reading(f"{path}, line {number}"):
                index, *values = map(float, line.split())
                if index not in names or not names[int(index)]:
                    raise ValueError(f"class {index:g} has no name; there are {len(names)}, counted from 0")
                has_more = has_keypoints or len(values) == 5  # a model's predictions end in their score
                objects.append((names[int(index)], _box(values[:4] if has_more else values)))
    return objects


def _box(values: Sequence[float]) -> Box:
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"expected a class and then cx cy w h, or a polygon, but found {len(values) + 1} numbers")
    if not all(-OVERSHOOT <= value <= 1 + OVERSHOOT for value in values):
        raise ValueError(f"coordinates must be fractions of the image from 0 to 1, not {max(values, key=abs):g}")
    if len(values) > 4:
        return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    x, y, width, height = values
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def files(predictions: Predictions) -> Files:
    description = {
        "train": "images",
        "val": "images",
        "nc": len(predictions.classes),
        "names": list(predictions.classes),
    }
    yield MAIN_FILE, [yaml.safe_dump(description, sort_keys=False)]
    yield "classes.txt", [f"{name}\n" for name in predictions.classes]
    ids = {name: index for index, name in enumerate(predictions.classes)}
    for entry in predictions.entries():
        yield label_file(entry.name), _lines(entry, ids)


def label_file(name: str) -> str:
    return f"labels/{PurePosixPath(name).with_suffix('.txt')}"


def _lines(entry: Entry, ids: dict[str, int]) -> Iterator[str]:
    result = entry.result
    for detection in result.detections:
        x1, y1, x2, y2 = (
            value / size for value, size in zip(detection.box, [result.width, result.height] * 2, strict=True)
        )
        yield f"{ids[detection.label]} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
