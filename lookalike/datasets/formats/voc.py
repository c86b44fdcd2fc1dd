"""Pascal VOC: an XML file of boxes for each image."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree
from pydantic import BaseModel, FiniteFloat, NonNegativeFloat

from lookalike.datasets.image_files import IMAGE_SUFFIXES, files_below, measure_images, stem_key
from lookalike.datasets.labels import LabelledImage, LabelledSet, class_name, labelled_image, relative_path
from lookalike.datasets.problems import FileError, raise_together, reading

IMAGE_FOLDERS = ("jpegimages", "images")


class VocSize(BaseModel):
    width: NonNegativeFloat = 0
    """LabelImg writes 0 at times."""
    height: NonNegativeFloat = 0


class VocBox(BaseModel):
    xmin: FiniteFloat
    ymin: FiniteFloat
    xmax: FiniteFloat
    ymax: FiniteFloat


def read_voc(path: Path, images_dir: Path | None = None) -> LabelledSet:
    """`path` is one XML file, or a folder with some in it or below it."""
    files = files_below(path, {".xml"}) if path.is_dir() else [path]
    folders = {parent: _image_folders(parent, images_dir) for parent in {file.parent for file in files}}
    by_stem = {
        stem_key(image): image
        for folder in {folder for each in folders.values() for folder in each}
        for image in files_below(folder, IMAGE_SUFFIXES)
    }
    images, problems, skipped = [], [], 0
    for file in files:
        try:
            with reading(file):
                root = _parse(file)
                images.append(_read_image(root, _find_image(file, root, folders[file.parent], by_stem)))
                skipped += len(root.findall("object")) - len(images[-1].labels)
        except FileError as error:
            problems.append(str(error))
    raise_together(problems)
    return LabelledSet(
        path, images, sorted({label for image in images for label in image.labels}), skipped_boxes=skipped
    )


def _parse(file: Path) -> Element:
    try:
        root = ElementTree.fromstring(file.read_bytes().lstrip())
    except ParseError as error:
        raise ValueError(f"it is not valid XML: {error}") from error
    if root.tag != "annotation":
        raise ValueError(f"it is not Pascal VOC: it starts with <{root.tag}>, not <annotation>")
    return root


def _image_folders(labels: Path, images_dir: Path | None) -> list[Path]:
    if images_dir:
        return [images_dir]
    return [labels, *(each for each in labels.absolute().parent.iterdir() if each.name.lower() in IMAGE_FOLDERS)]


def _find_image(file: Path, root: Element, folders: Sequence[Path], by_stem: dict[str, Path]) -> Path:
    """The XML file's own name comes first, since <filename> goes stale when both files are renamed."""
    named = relative_path(root.findtext("filename") or file.name).name
    for name in (file.stem + Path(named).suffix, named):
        for folder in folders:
            if (folder / name).suffix.lower() in IMAGE_SUFFIXES and (folder / name).is_file():
                return folder / name
            if found := by_stem.get(stem_key(folder / name)):
                return found
    raise ValueError(f"its image, {named}, is missing")


def _read_image(root: Element, image: Path) -> LabelledImage:
    size = VocSize.model_validate(_children(root.find("size")))
    width, height = (
        (round(size.width), round(size.height)) if size.width and size.height else measure_images([image])[0]
    )
    objects = []
    for number, each in enumerate(root.findall("object"), 1):
        with reading(f"object {number}"):
            name, box = class_name(each.findtext("name") or ""), VocBox.model_validate(_children(each.find("bndbox")))
            if not name:
                raise ValueError("it has no <name>")
        # The original counts pixels from 1, and most tools that write it count from 0.
        objects.append((name, (box.xmin, box.ymin, box.xmax, box.ymax)))
    return labelled_image(image, width, height, objects)


def _children(element: Element | None) -> dict[str, str]:
    return {child.tag: text for child in ([] if element is None else element) if (text := (child.text or "").strip())}
