"""YOLO folders: a text file of boxes for each image, and the class names in a YAML file or in a list."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import yaml
from pydantic import BaseModel, ConfigDict, TypeAdapter

from lookalike.datasets.image_files import (
    IMAGE_SUFFIXES,
    files_below,
    find_images,
    measure_images,
    stem_key,
    stored_path,
)
from lookalike.datasets.labels import (
    Box,
    LabelledSet,
    Split,
    class_name,
    enclosing_box,
    labelled_image,
    relative_path,
    text_lines,
)
from lookalike.datasets.predictions import Entry, Files, Predictions, outline
from lookalike.datasets.problems import FileError, raise_together, read_each, reading
from lookalike.datasets.subsets import SUBSET_WORDS, choose_subsets, is_subset

MAIN_FILE = "data.yaml"
TASKS = {"yolo": "detect", "yolo-seg": "segment", "yolo-obb": "obb"}
"""By the name of the format. They share their files, so a folder holds one of them."""
NAME_LISTS = ("classes.txt", "obj.names")
OVERSHOOT = 0.5
"""How far outside the image a value may lie before it is taken for pixels rather than for a loose box."""

Subsets = Mapping[str, Sequence[str]]
"""By name: folders of images, or files that list them."""

log = logging.getLogger(__name__)


class Description(BaseModel):
    """Ultralytics' `data.yaml`."""

    model_config = ConfigDict(extra="allow")

    names: list[str] | dict[int, str]
    path: str = ""
    kpt_shape: list[int] | None = None

    def subsets(self) -> Subsets:
        """CVAT's have the names that the user gave them."""
        given = {
            name: [value] if isinstance(value, str) else value
            for name, value in (self.model_extra or {}).items()
            if value not in ("", "null", "~", [])
            and (name.lower() in SUBSET_WORDS or (isinstance(value, str) and value.endswith(f"{name}.txt")))
        }
        return TypeAdapter(dict[str, list[str]]).validate_python(given)


class Row(NamedTuple):
    place: str
    class_id: int
    values: list[float]
    ends_in_id: bool
    """Whether the last value is written as a track's id would be."""


def read_yolo(path: Path, split: Split, images_dir: Path | None = None) -> LabelledSet:
    """`path` is a `data.yaml`, or a list of names in the folder that holds the images and their labels."""
    root, description = path.parent, None
    if path.suffix.lower() in (".yaml", ".yml"):
        with reading(path):
            # The base loader keeps names such as "no" and "10" as text.
            description = Description.model_validate(yaml.load(path.read_bytes(), yaml.BaseLoader))
    elif root.name.lower() == "labels":
        root = path.absolute().parent.parent
    with reading(path):
        subsets = description.subsets() if description else _darknet_subsets(path.with_suffix(".data"))
        places = _places(root, description.path if description else "", subsets, split)
        pairs = [pair for place in places for pair in _images_and_labels(place, root, bool(images_dir))]
        paths = [image for image, _ in pairs]
        paths = find_images(paths, images_dir) if images_dir else paths
    if not any(map(Path.is_file, paths)):
        where = f"none below {images_dir} has a label file's name" if images_dir else "give their folder as --images"
        raise FileError(f"{path} has no images beside the text files, or in images/ beside labels/: {where}")
    label_files = [labels for _, labels in pairs]
    raise_together(
        [
            f"the image for {file} is missing"
            for image, file in zip(paths, label_files, strict=True)
            if file and not image.is_file()
        ]
    )

    rows = dict(zip(filter(None, label_files), read_each(filter(None, label_files), _read_rows), strict=True))
    all_rows = [row for each in rows.values() for row in each]
    listed = description.names if description else _listed_names(path, {row.class_id for row in all_rows})
    names = {id: class_name(name) for id, name in (listed.items() if isinstance(listed, dict) else enumerate(listed))}
    has_keypoints = bool(description and description.kpt_shape)
    tracked = not has_keypoints and _are_tracks(all_rows)
    objects = dict(
        zip(
            rows,
            read_each(rows, lambda file: [_object(row, names, has_keypoints, tracked) for row in rows[file]]),
            strict=True,
        )
    )
    images = []
    for image, file, (w, h) in zip(paths, label_files, measure_images(paths), strict=True):
        found = objects[file] if file else []
        images.append(
            labelled_image(image, w, h, [(name, (x1 * w, y1 * h, x2 * w, y2 * h)) for name, (x1, y1, x2, y2) in found])
        )
    skipped = len(all_rows) - sum(len(image.labels) for image in images)
    classes = list(dict.fromkeys(filter(None, names.values())))
    return LabelledSet(path, images, classes, skipped_boxes=skipped, lists_classes=True)


def _listed_names(path: Path, used_ids: set[int]) -> list[str]:
    """Some tools give a blank line an id and some do not, so the ids in use must tell which it was."""
    lines = list(map(class_name, text_lines(path)))
    names = list(filter(None, lines))
    if not all(0 <= id < len(names) for id in used_ids):
        return lines
    if all(lines[id] for id in used_ids) and (unclear := [id for id in sorted(used_ids) if lines[id] != names[id]]):
        raise FileError(
            f"{path}, line {lines.index('') + 1} is blank, so class {unclear[0]} may be {lines[unclear[0]]!r} or "
            f"{names[unclear[0]]!r}: put a name on that line for the first, or delete it for the second"
        )
    return names


def _darknet_subsets(path: Path) -> Subsets:
    """Those of an `obj.data`, which CVAT's YOLO 1.1 export has too."""
    pairs = (map(str.strip, line.split("=", 1)) for line in (text_lines(path) if path.is_file() else []) if "=" in line)
    return {name: [value] for name, value in pairs if name != "names" and value.lower().endswith(".txt")}


def _places(root: Path, stated_root: str, subsets: Subsets, split: Split) -> list[Path]:
    """The split's folders of images, or files that list them."""
    if not subsets:
        images = _child(root, "images") or (root / "images" if _child(root, "labels") else root)
        labels = _label_folder(images)
        folders = {each.name for folder in (images, labels) for each in folder.glob("[!.]*/")}
        if not (folders and all(map(is_subset, folders))) or any(
            each.suffix.lower() in IMAGE_SUFFIXES for each in images.glob("*")
        ):
            return [images]
        return [images / name for name in choose_subsets(sorted(folders), split)]
    places = []
    for entry in (relative_path(each) for name in choose_subsets(subsets, split) for each in subsets[name]):
        # `path` is often that of the machine it was written on. Roboflow puts "../" first, and CVAT "data/".
        guesses = [relative_path(stated_root) / entry, entry, Path(*(part for part in entry.parts if part != ".."))]
        guesses += [Path(entry.name)] if entry.suffix.lower() == ".txt" else []
        paths = [stored_path(root / guess) if guess.name else root / guess for guess in guesses]
        found = [path for path in paths if path.exists() or _label_folder(path).is_dir()]
        if not found:
            raise ValueError(f"there is no {entry} in {root}")
        places.append(found[0])
    return places


def _images_and_labels(place: Path, root: Path, images_are_elsewhere: bool) -> list[tuple[Path, Path | None]]:
    """The images of a folder or a list, which may be missing, each with its label file if it has one."""
    if place.is_file():
        images = [
            _listed_image(relative_path(line), (place.parent, root)) for line in text_lines(place) if line.strip()
        ]
        if not images:
            raise ValueError(f"{place} lists no image")
        folders = {image.parent for image in images}
    else:
        images, folders = files_below(place, IMAGE_SUFFIXES), {place}
    folders |= set(map(_label_folder, folders))
    labels = {stem_key(file): file for folder in folders for file in files_below(folder, {".txt"})}
    twins = {parent: _label_folder(parent) for parent in {image.parent for image in images}}
    pairs = [
        (image, labels.get(stem_key(twins[image.parent] / image.name)) or labels.get(stem_key(image)))
        for image in images
    ]
    # Beside images, a text file may be anything.
    if not place.is_file() and (_label_folder(place) != place.absolute() or (images_are_elsewhere and not images)):
        used = {stem_key(file) for _, file in pairs if file}
        for file in files_below(_label_folder(place), {".txt"}):
            if stem_key(file) not in used and file.name.lower() not in NAME_LISTS:
                pairs.append((place / file.relative_to(_label_folder(place)).with_suffix(".jpg"), file))
    return pairs


def _listed_image(listed: Path, roots: Sequence[Path]) -> Path:
    """A list's paths may start with folders of the machine that wrote it, or with CVAT's "data"."""
    for start in range(len(listed.parts)):
        for path in (stored_path(root.joinpath(*listed.parts[start:])) for root in roots):
            if path.is_file() or (_label_folder(path.parent) / path.name).with_suffix(".txt").is_file():
                return path
    return roots[0] / listed


def _child(folder: Path, name: str) -> Path | None:
    return next(folder.glob(f"{name}/", case_sensitive=False), None)


def _label_folder(images: Path) -> Path:
    """The same path with its last "images" as "labels", if there is such a folder."""
    images = images.absolute()
    for folder in (images, *images.parents):
        if folder.name.lower() == "images":
            labels = _child(folder.parent, "labels")
            return labels / images.relative_to(folder) if labels else images
    return images


def _read_rows(path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(text_lines(path), 1):
        if words := line.split():
            with reading(place := f"{path}, line {number}"):
                class_id, *values = map(float, words)
                if not class_id.is_integer():
                    raise ValueError(f"a line starts with the number of its class, not with {class_id:g}")
                rows.append(Row(place, int(class_id), values, bool(re.fullmatch("[1-9][0-9]*", words[-1]))))
    return rows


def _are_tracks(rows: Sequence[Row]) -> bool:
    """A score and a track's id take the place of a polygon's last point. An id is whole, which a point seldom is."""
    ends = [row.ends_in_id for row in rows if len(row.values) > 4 and len(row.values) % 2 == 0]
    if ends and all(ends):
        log.info("Taking the last two numbers of each line for a score and a track's id")
    return all(ends)


def _object(row: Row, names: Mapping[int, str], has_keypoints: bool, tracked: bool) -> tuple[str, Box]:
    """Its class and its xyxy box, in fractions of the image."""
    values = row.values
    with reading(row.place):
        if not (name := names.get(row.class_id)):
            raise ValueError(
                f"class {row.class_id} has no name; there are {sum(map(bool, names.values()))}, counted from 0"
            )
        if len(values) < 4:
            raise ValueError(f"expected a class and then cx cy w h, or a polygon, but found {len(values) + 1} numbers")
        if has_keypoints:
            values = values[:4]
        elif len(values) % 2:  # a score or a track's id
            values = values[:-1]
        elif len(values) > 4 and row.ends_in_id and (tracked or values[-1] > 1):  # both
            values = values[:-2]
        if not all(-OVERSHOOT <= value <= 1 + OVERSHOOT for value in values):
            raise ValueError(f"coordinates must be fractions of the image from 0 to 1, not {max(values, key=abs):g}")
    if len(values) > 4:
        return name, enclosing_box(batched(values, 2, strict=True))
    x, y, width, height = values
    return name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def files(predictions: Predictions) -> Files:
    """As Ultralytics lays them out. An image with no detection gets an empty file."""
    classes = list(predictions.classes)
    description = {"train": "train.txt", "val": "val.txt", "nc": len(classes), "names": classes}
    description |= {} if predictions.yolo_task == "detect" else {"task": predictions.yolo_task}
    yield MAIN_FILE, [yaml.safe_dump(description, sort_keys=False)]
    yield "classes.txt", [f"{class_name(name)}\n" for name in classes]
    for path, part in predictions.splits("{}.txt", always=True):
        yield path, [f"./images/{name}\n" for name in sorted(part.doubts)]
    ids = {name: index for index, name in enumerate(classes)}
    for entry in predictions.entries():
        yield label_file(entry.name), _lines(entry, ids, predictions.yolo_task)


def label_file(name: str) -> str:
    return f"labels/{PurePosixPath(name).with_suffix('.txt')}"


def written_task(folder: Path) -> str:
    """That of the labels which an earlier run left there."""
    text = (folder / MAIN_FILE).read_bytes() if (folder / MAIN_FILE).is_file() else b""
    return task[1].decode() if (task := re.search(rb"(?m)^task: (segment|obb)\s*$", text)) else "detect"


def _lines(entry: Entry, ids: dict[str, int], task: str) -> Iterator[str]:
    width, height = entry.result.width, entry.result.height
    for detection in entry.result.detections:
        if task == "detect":
            x1, y1, x2, y2 = detection.box
            points = [[(x1 + x2) / 2, (y1 + y2) / 2], [x2 - x1, y2 - y1]]
        else:
            points = outline(detection) if task == "segment" else detection.rotated_box or []
        # A turned box may reach outside the image, for which Ultralytics would drop the whole file.
        values = (min(max(value, 0), 1) for x, y in points for value in (x / width, y / height))
        yield f"{ids[detection.label]} {' '.join(f'{value:.6f}' for value in values)}\n"
