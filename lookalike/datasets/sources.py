"""From the file or folder that a user names to a checked `LabelledSet`."""

import logging
import re
from pathlib import Path

from lookalike.datasets.formats.coco import read_coco
from lookalike.datasets.formats.odvg import read_odvg
from lookalike.datasets.formats.voc import read_voc
from lookalike.datasets.formats.yolo import NAME_LISTS, read_yolo
from lookalike.datasets.image_files import check_shapes, require_files
from lookalike.datasets.labels import LabelledSet, Split
from lookalike.datasets.problems import FileError

SPLIT_WORDS = {"train": [{"train", "training", "support"}], "test": [{"val", "valid", "validation"}, {"test"}]}
"""What names a split's COCO file or its folder, in order of preference."""

log = logging.getLogger(__name__)


def read_labels(
    path: Path,
    split: Split = "train",
    images_dir: Path | None = None,
    label_map: Path | None = None,
    decode: bool = True,
) -> LabelledSet:
    """Raises `FileError` for broken labels and missing images, and with `decode` for damaged images too."""
    if not path.exists():
        raise FileError(f"{path} does not exist")
    file = find_labels(path, split) if path.is_dir() else path
    suffix = file.suffix.lower()
    if suffix in (".yaml", ".yml", ".txt", ".names"):
        labelled = read_yolo(file, split)  # has to decode its images, to learn their sizes
    elif suffix in (".json", ".jsonl", ".xml") or file.is_dir():
        if suffix == ".xml" or file.is_dir():
            labelled = read_voc(file, images_dir)
        else:
            labelled = read_coco(file, images_dir) if suffix == ".json" else read_odvg(file, images_dir, label_map)
        if decode:
            check_shapes(labelled.images)
        else:
            require_files([image.path for image in labelled.images])
    else:
        raise FileError(f"{file} is not a label file: expected .json (COCO), .jsonl (ODVG), .yaml (YOLO) or .xml (VOC)")

    boxes = sum(len(image.labels) for image in labelled.images)
    if not boxes:
        cause = f": all {labelled.skipped_boxes} are under a pixel or outside" if labelled.skipped_boxes else ""
        raise FileError(f"{file} gives no boxes for its {len(labelled.images)} images{cause}")
    log.info("%s: %d images, %d boxes, %d classes", file, len(labelled.images), boxes, len(labelled.classes))
    if labelled.skipped_boxes:
        log.warning("%s: skipped %d boxes with less than a pixel inside their image", file, labelled.skipped_boxes)
    return labelled


def find_labels(folder: Path, split: Split) -> Path:
    """A label file, or a folder of VOC files."""
    files = sorted(file for pattern in ("*", "*/*") for file in folder.glob(pattern) if not _hidden(file, folder))
    yaml_files = [file for file in files if file.parent == folder and file.suffix.lower() in (".yaml", ".yml")]
    described = [file for file in yaml_files if b"names" in file.read_bytes()]  # others may be training settings
    listed = [file for file in files if file.name.lower() in NAME_LISTS]
    # Label Studio puts a notes.json beside its YOLO labels.
    coco = [file for file in files if file.suffix.lower() in (".json", ".jsonl") and file.name != "notes.json"]
    voc = sorted({file.parent for file in files if file.suffix.lower() == ".xml"})

    def of_split(paths: list[Path]) -> list[list[Path]]:
        return [
            [path for path in paths if words & set(re.findall("[a-z]+", str(path.relative_to(folder)).lower()))]
            for words in SPLIT_WORDS[split]
        ]

    # LabelImg leaves a classes.txt beside VOC files too.
    if voc and not any(file.suffix.lower() == ".txt" and file not in listed for file in files):
        listed = []
    # Of the same labels in two formats, only one may have been corrected.
    yolo = described or (listed[:1] if any(file.name.lower() == "labels" for file in files) else [])
    twins = [file for file in coco if yolo and b'"annotations"' in file.read_bytes()]
    both_formats = yolo + twins if twins else []
    for candidates in (both_formats, described, *of_split(coco), coco, listed[:1], *of_split(voc), voc):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            names = ", ".join(str(file.relative_to(folder)) for file in candidates[:5])
            raise FileError(f"{folder} holds several label files ({names}): name the one to read")
    raise FileError(
        f"{folder} holds no labels: expected COCO .json, ODVG .jsonl, VOC .xml, a data.yaml or a classes.txt"
    )


def _hidden(file: Path, folder: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
