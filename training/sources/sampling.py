"""Choosing a source's images, and extracting them with their labels."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

import yaml

from lookalike.datasets.formats.coco import read_coco
from lookalike.datasets.formats.voc import read_voc
from lookalike.datasets.formats.yolo import Description, read_yolo
from lookalike.datasets.image_files import IMAGE_SUFFIXES, check_shapes
from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.problems import FileError, reading
from lookalike.training.sources.joining import Joined
from lookalike.training.sources.manifest import Source
from lookalike.training.sources.repository import Commit

MOST_BOXES = 300

Candidates = dict[PurePosixPath, Callable[[Path], LabelledImage]]
"""For each labelled image, what reads its labels once it has been extracted to a given file."""

log = logging.getLogger(__name__)


def sample(source: Source, commit: Commit | Joined, scratch: Path) -> list[LabelledImage]:
    """The images are extracted below `scratch`. Those with broken files are passed over, with a warning."""
    chosen: dict[str, LabelledImage] = {}
    for number, (path, read) in enumerate(_in_order(source, commit, scratch)):
        original = path.name.partition(".rf.")[0]  # Roboflow's variants of one photo differ after this
        if original in chosen or path.stem in source.without:
            continue
        file = scratch / str(number) / f"image{path.suffix}"
        file.parent.mkdir()
        file.write_bytes(commit.read(path))
        try:
            image = _with_classes(source, read(file))
        except FileError as error:
            log.warning("Passed over %s: %s", path, error)
            continue
        if 0 < len(image.labels) <= MOST_BOXES and not image.crowds:
            chosen[original] = image
        if len(chosen) == source.most_images:
            break
    if not chosen:
        raise FileError(f"no image in {', '.join(source.paths)} has 1 to {MOST_BOXES} boxes")
    return list(chosen.values())


def _in_order(
    source: Source, commit: Commit | Joined, scratch: Path
) -> Iterator[tuple[PurePosixPath, Callable[[Path], LabelledImage]]]:
    for place in map(PurePosixPath, source.paths):
        found = _listed(commit, place, scratch) if source.format == "coco" else _paired(source, commit, place)
        if not found:
            raise FileError(f"{place} has no labelled images")
        yield from sorted(found.items(), key=lambda each: hashlib.sha256(f"{source.seed}{each[0]}".encode()).digest())


def _listed(commit: Commit | Joined, labels: PurePosixPath, scratch: Path) -> Candidates:
    def read(image: LabelledImage, file: Path) -> LabelledImage:
        check_shapes([extracted := replace(image, path=file)])
        return extracted

    (copy := scratch / labels.name).write_bytes(commit.read(labels))
    by_name = _grouped(commit.files, lambda path: path.name)
    return {
        _nearest(by_name[image.path.name], labels): partial(read, image)
        for image in read_coco(copy).images
        if image.path.name in by_name
    }


def _paired(source: Source, commit: Commit | Joined, folder: PurePosixPath) -> Candidates:
    suffix = ".xml" if source.format == "voc" else ".txt"
    names = _class_names(source, commit)

    def read(labels: PurePosixPath, file: Path) -> LabelledImage:
        file.with_suffix(suffix).write_bytes(commit.read(labels))
        if source.format == "voc":
            check_shapes(images := read_voc(file.with_suffix(suffix), "train", file.parent).images)
            return images[0]
        (description := file.with_name("data.yaml")).write_text(yaml.safe_dump({"names": names, "train": "."}), "utf-8")
        return read_yolo(description, "train").images[0]

    by_stem = _grouped((path for path in commit.files if path.suffix == suffix), lambda path: path.stem)
    return {
        path: partial(read, _nearest(by_stem[path.stem], path))
        for path in commit.files
        if path.stem in by_stem and path.suffix.lower() in IMAGE_SUFFIXES and path.is_relative_to(folder)
    }


def _class_names(source: Source, commit: Commit | Joined) -> list[str] | dict[int, str]:
    if not isinstance(source.names, str):
        return source.names
    with reading(source.names):
        text = commit.read(PurePosixPath(source.names)).decode("utf-8-sig")
        if source.names.endswith((".yaml", ".yml")):
            return Description.model_validate(yaml.load(text, yaml.BaseLoader)).names
        return text.strip().splitlines()


def _grouped(paths: Iterable[PurePosixPath], key: Callable[[PurePosixPath], str]) -> dict[str, list[PurePosixPath]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return groups


def _nearest(paths: list[PurePosixPath], other: PurePosixPath) -> PurePosixPath:
    """Names recur across splits and copies: take the file whose folders differ least from those of `other`."""
    return min(paths, key=lambda path: len(set(path.parent.parts) ^ set(other.parent.parts)))


def _with_classes(source: Source, image: LabelledImage) -> LabelledImage:
    kept = [index for index, label in enumerate(image.labels) if label not in source.drop]
    labels = tuple(source.merge.get(image.labels[index], image.labels[index]) for index in kept)
    return replace(image, boxes_M4=image.boxes_M4[kept], labels=labels)
