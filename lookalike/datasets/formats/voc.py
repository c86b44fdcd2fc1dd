"""Pascal VOC: an XML file of boxes for each image."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from pydantic import BaseModel, FiniteFloat, NonNegativeFloat, TypeAdapter

from lookalike.datasets.image_files import (
    IMAGE_SUFFIXES,
    files_below,
    find_images,
    measure_images,
    require_files,
    stem_key,
)
from lookalike.datasets.labels import (
    LabelledImage,
    LabelledSet,
    Split,
    class_name,
    labelled_image,
    relative_path,
    text_lines,
    turned_box,
)
from lookalike.datasets.problems import read_each, reading
from lookalike.datasets.subsets import of_split
from lookalike.datasets.xml_files import parse_xml

IMAGE_FOLDERS = ("jpegimages", "images")
ANGLE = TypeAdapter(FiniteFloat)


class VocSize(BaseModel):
    width: NonNegativeFloat = 0
    """LabelImg writes 0 at times."""
    height: NonNegativeFloat = 0


class VocBox(BaseModel):
    xmin: FiniteFloat
    ymin: FiniteFloat
    xmax: FiniteFloat
    ymax: FiniteFloat


def read_voc(path: Path, split: Split, images_dir: Path | None = None) -> LabelledSet:
    """`path` is one XML file, or a folder with some in it or below it."""
    files = _of_split(path, split) if path.is_dir() else [path]
    folders = _image_folders({file.parent for file in files}, images_dir)
    by_stem = {
        stem_key(image): image
        for folder in {folder for each in folders.values() for folder in each}
        for image in files_below(folder, IMAGE_SUFFIXES)
    }
    roots = dict(zip(files, read_each(files, _parse), strict=True))
    paths = [_image_path(file, root, folders[file.parent], by_stem) for file, root in roots.items()]
    with reading(path):
        paths = find_images(paths, images_dir) if images_dir else paths
    require_files(paths)
    image_of = dict(zip(files, paths, strict=True))

    def read(file: Path) -> LabelledImage:
        with reading(file):
            return _read_image(roots[file], image_of[file])

    images = read_each(files, read)
    skipped = sum(len(root.findall("object")) for root in roots.values()) - sum(len(each.labels) for each in images)
    classes = sorted({label for image in images for label in image.labels})
    return LabelledSet(path, images, classes, skipped_boxes=skipped)


def _of_split(folder: Path, split: Split) -> list[Path]:
    """All the XML files, unless ImageSets/Main divides them."""
    files = files_below(folder, {".xml"})
    main = folder.absolute().parent / "ImageSets" / "Main"
    # Such a list as cat_train.txt is of one class.
    lists = {file.stem: file for file in files_below(main, {".txt"}) if "_" not in file.stem}
    if not (of_split(lists, "train") and of_split(lists, "test")):
        return files
    stems = {
        stem_key(folder / f"{relative_path(line)}.xml")
        for name in of_split(lists, split)
        for line in text_lines(lists[name])
    }
    return [file for file in files if stem_key(file) in stems]


def _parse(file: Path) -> Element:
    with reading(file):
        root = parse_xml(file)
        if root.tag != "annotation":
            raise ValueError(f"it is not Pascal VOC: it starts with <{root.tag}>, not <annotation>")
    return root


def _image_folders(label_folders: set[Path], images_dir: Path | None) -> dict[Path, list[Path]]:
    if images_dir:
        return {each: [images_dir] for each in label_folders}
    parents = {each.absolute().parent for each in label_folders}
    beside = {parent: [x for x in parent.iterdir() if x.name.lower() in IMAGE_FOLDERS] for parent in parents}
    return {each: [each, *beside[each.absolute().parent]] for each in label_folders}


def _image_path(file: Path, root: Element, folders: Sequence[Path], by_stem: dict[str, Path]) -> Path:
    """The XML file's own name comes first, since <filename> goes stale when both files are renamed."""
    named = relative_path(root.findtext("filename") or f"{file.stem}.jpg").name
    for name in (file.stem + Path(named).suffix, named):
        for folder in folders:
            if (folder / name).suffix.lower() in IMAGE_SUFFIXES and (folder / name).is_file():
                return folder / name
            if found := by_stem.get(stem_key(folder / name)):
                return found
    return folders[0] / named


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
            degrees = ANGLE.validate_python(each.findtext("attributes/attribute[name='rotation']/value") or 0)  # CVAT's
        # The original counts pixels from 1, and most tools that write it count from 0.
        objects.append((name, turned_box((box.xmin, box.ymin, box.xmax, box.ymax), degrees)))
    return labelled_image(image, width, height, objects)


def _children(element: Element | None) -> dict[str, str]:
    return {child.tag: text for child in ([] if element is None else element) if (text := (child.text or "").strip())}
