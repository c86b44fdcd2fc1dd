"""From the file or folder that a user names to a checked `LabelledSet`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lookalike.datasets.formats.coco import read_coco
from lookalike.datasets.formats.cvat import read_cvat
from lookalike.datasets.formats.label_studio import is_label_studio, read_label_studio
from lookalike.datasets.formats.labelme import is_labelme, labelme_files, read_labelme
from lookalike.datasets.formats.odvg import read_odvg
from lookalike.datasets.formats.voc import read_voc
from lookalike.datasets.formats.yolo import NAME_LISTS, read_yolo
from lookalike.datasets.image_files import SYSTEM_NAMES, check_shapes, require_files
from lookalike.datasets.labels import LabelledSet, Split
from lookalike.datasets.problems import FileError
from lookalike.datasets.subsets import of_split
from lookalike.datasets.xml_files import root_tag

EXPECTED = (
    "a .json (COCO, Label Studio, LabelMe), .jsonl (ODVG), .xml (CVAT, VOC), data.yaml, classes.txt or obj.names (YOLO)"
)
CVAT_ROOT, INTERFACE_ROOT = "annotations", "View"

log = logging.getLogger(__name__)


def read_labels(
    path: Path,
    split: Split = "train",
    images_dir: Path | None = None,
    label_map: Path | None = None,
    decode: bool = True,
    for_review: bool = False,
) -> LabelledSet:
    """Raises `FileError` for broken labels and missing images, and with `decode` for damaged images too.

    `for_review` takes labels with no box, and all the subsets of a CVAT project.
    """
    if not path.exists():
        raise FileError(f"{path} does not exist")
    file = find_labels(path, split) if path.is_dir() else path
    suffix = file.suffix.lower()
    if suffix in (".yaml", ".yml", ".txt", ".names") and file.is_file():
        labelled = read_yolo(file, split, images_dir)  # has to decode its images, to learn their sizes
    else:
        if root_tag(file) == CVAT_ROOT:
            labelled = read_cvat(file, None if for_review else split, images_dir)
        elif is_label_studio(file):
            labelled = read_label_studio(file, images_dir)
        elif labelme_files(file):
            labelled = read_labelme(file, images_dir)
        elif suffix == ".xml" or file.is_dir():
            labelled = read_voc(file, split, images_dir)
        elif suffix in (".json", ".jsonl"):
            labelled = read_coco(file, images_dir) if suffix == ".json" else read_odvg(file, images_dir, label_map)
        else:
            raise FileError(f"{file} is not a label file: expected {EXPECTED}")
        if decode:
            check_shapes(labelled.images)
        else:
            require_files([image.path for image in labelled.images])

    boxes = sum(len(image.labels) for image in labelled.images)
    if not boxes and not for_review:
        cause = (
            f": all {labelled.skipped_boxes} are points, lines, under a pixel or outside"
            if labelled.skipped_boxes
            else ""
        )
        if any(image.crowds for image in labelled.images):
            cause = ": it has only crowds, whose `iscrowd` is 1"
        raise FileError(f"{file} gives no boxes for its {len(labelled.images)} images{cause}")
    log.info("%s: images: %d, boxes: %d, classes: %d", file, len(labelled.images), boxes, len(labelled.classes))
    if labelled.skipped_boxes:
        log.warning(
            "%s: skipped %d points, lines or boxes with under a pixel inside their image", file, labelled.skipped_boxes
        )
    return labelled


def find_labels(folder: Path, split: Split) -> Path:
    """A label file, or a folder of VOC or LabelMe files."""
    files = sorted(file for pattern in ("*", "*/*") for file in folder.glob(pattern) if not _hidden(file, folder))
    yaml_files = [file for file in files if file.parent == folder and file.suffix.lower() in (".yaml", ".yml")]
    described = [file for file in yaml_files if b"names" in file.read_bytes()]  # others may be training settings
    listed = [file for file in files if file.name.lower() in NAME_LISTS]
    shapes = set(filter(is_labelme, files))
    labelme = sorted({file.parent for file in shapes})
    roots = {file: root_tag(file) for file in files if file.suffix.lower() == ".xml"}
    cvat = [file for file, tag in roots.items() if tag == CVAT_ROOT]
    voc = sorted({file.parent for file, tag in roots.items() if tag not in (CVAT_ROOT, INTERFACE_ROOT)})
    # Label Studio puts a notes.json beside its YOLO labels.
    jsons = [
        file
        for file in files
        if file.suffix.lower() in (".json", ".jsonl") and file not in shapes and file.name != "notes.json"
    ]

    def narrowed(paths: Sequence[Path]) -> list[Path]:
        names = [str(path.relative_to(folder)) for path in paths]
        return [folder / name for name in of_split(names, split) or names]

    # LabelImg and LabelMe leave a classes.txt beside their own files too.
    if (voc or labelme) and not any(file.suffix.lower() == ".txt" and file not in listed for file in files):
        listed = []
    yolo = described or (listed[:1] if any(file.name.lower() == "labels" for file in files) else [])
    jsons = narrowed(jsons)
    coco = list(filter(_has_boxes, jsons))
    labelme = [folder] if labelme and narrowed(labelme) == labelme else narrowed(labelme)
    # Of the same labels in two formats, only one may have been corrected.
    candidates = [*yolo, *coco, *labelme, *narrowed(cvat)] or listed[:1] or narrowed(voc)
    candidates = candidates or list(filter(is_label_studio, jsons)) or jsons
    if len(candidates) > 1:
        names = ", ".join(str(file.relative_to(folder)) for file in candidates[:5])
        raise FileError(f"{folder} holds several label files ({names}): name the one to read")
    if not candidates:
        raise FileError(f"{folder} holds no labels: expected {EXPECTED}")
    return candidates[0]


def _has_boxes(file: Path) -> bool:
    """By a key of COCO's, Label Studio's or ODVG's, which other JSON files in the folder lack."""
    key, text = b'"filename"' if file.suffix.lower() == ".jsonl" else b'"annotations"', file.read_bytes()
    return key in text and b'"hoi_annotation"' not in text


def _hidden(file: Path, folder: Path) -> bool:
    return any(part.startswith(SYSTEM_NAMES) for part in file.relative_to(folder).parts)
