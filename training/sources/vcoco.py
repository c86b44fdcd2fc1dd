"""python -m lookalike.training.sources.vcoco OUTPUT [--photos N] [--clones FOLDER]

Builds photos of V-COCO's trainval split in the PPDM layout. They come from a copy that was squashed to 256 pixels
square, and get their shape back. No photo of the test split is among them.
"""

import argparse
import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from lookalike.training.interactions.labels import NAMES_FILE
from lookalike.training.sources.repository import GITHUB, Commit, open_commit

PAIRS = "fredzzhang/vcoco", "cb13e3d3cd74158b41acee09979e25e875c02053"
PHOTOS = "hai4h/cnn-edge-detection", "e047114e2d46648f1c084286f37f76513fe001c2"
BOXES = "jhoowy/Capstone-Project", "759d05abe2dd50b7b0654677a08d1df997a49dc6"
VERBS = (
    *("hold", "sit on", "ride", "look at", "hit with", "hit", "eat", "eat with", "jump with", "lie on", "talk on"),
    *("carry", "throw", "catch", "cut with", "cut", "work on", "ski on", "surf on", "skateboard on", "drink from"),
    *("kick", "read", "snowboard on"),
)
"""In the order of the source's classes."""
SIDE = 384

Photo = dict[str, Any]


def build(pairs: Commit, photos: Commit, boxes: Commit, count: int | None, folder: Path) -> None:
    source, records = json.loads(pairs.read(PurePosixPath("instances_vcoco_trainval.json"))), []
    (folder / "images").mkdir(parents=True)
    for photo in rare_first(source["annotations"])[:count]:
        stem = Path(photo["file_name"]).stem.rpartition("_")[2]
        labels_N5 = np.loadtxt(BytesIO(boxes.read(PurePosixPath(f"coco/labels/train2017/{stem}.txt"))), ndmin=2)
        size_2 = original_size(np.array(photo["boxes_h"][0]), labels_N5[:, 1:])
        width, height = np.rint(size_2 * (scale := SIDE / size_2.max())).astype(int).tolist()
        pixels = Image.open(BytesIO(photos.read(PurePosixPath(f"train2017/{stem}.jpg")))).convert("RGB")
        pixels.resize((width, height), Image.Resampling.LANCZOS).save(folder / "images" / f"{stem}.webp", quality=85)
        records.append({"file_name": f"{stem}.webp", "width": width, "height": height, **_links(photo, scale)})
    names = {"verbs": dict(enumerate(VERBS)), "objects": dict(enumerate(source["objects"]))}
    (folder / NAMES_FILE).write_text(json.dumps(names), encoding="utf-8")
    (folder / "trainval.json").write_text(json.dumps(records), encoding="utf-8")


def rare_first(photos: Sequence[Photo]) -> list[Photo]:
    """Those with an interaction. The classes take turns, so that a short list holds all of the rare ones."""
    shuffled = sorted(photos, key=lambda photo: hashlib.sha256(photo["file_name"].encode()).digest())
    seen, turns = Counter[tuple[int, int]](), []
    for photo in shuffled:
        if classes := set(zip(photo["actions"], photo["objects"], strict=True)):
            turns.append((min(seen[each] for each in classes), photo))
            seen.update(classes)
    return [photo for _, photo in sorted(turns, key=lambda turn: turn[0])]


def original_size(box_4: np.ndarray, labels_N4: np.ndarray) -> np.ndarray:
    """[2]: of a photo, from one of its boxes as xyxy pixels, and all of them as YOLO's fractions."""
    centre_2, size_2 = (box_4[:2] + box_4[2:]) / 2, box_4[2:] - box_4[:2]
    sizes_N2 = size_2 / labels_N4[:, 2:].clip(1e-6)
    error_N = np.abs(sizes_N2 * labels_N4[:, :2] - centre_2).sum(1)
    if error_N.min() > 1:
        raise ValueError(f"no label is the box {box_4.tolist()}")
    return sizes_N2[error_N.argmin()]


def _links(photo: Photo, scale: float) -> dict[str, list[dict[str, Any]]]:
    index, links = dict[tuple[int, tuple[float, ...]], int](), []
    for verb, thing, *both in zip(*(photo[key] for key in ("actions", "objects", "boxes_h", "boxes_o")), strict=True):
        named = zip((1, thing), (tuple(round(edge * scale, 1) for edge in box) for box in both), strict=True)
        person, other = (index.setdefault(each, len(index)) for each in named)
        links.append({"subject_id": person, "object_id": other, "category_id": verb})
    return {"annotations": [{"bbox": box, "category_id": name} for name, box in index], "hoi_annotation": links}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("--photos", type=int, help="how many, with the rarest classes first (default: all 4,969)")
    parser.add_argument("--clones", type=Path, help="a folder of clones, as OWNER/NAME, to read rather than download")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        pairs, photos, boxes = (open_commit(*x, given.clones, GITHUB, Path(scratch)) for x in (PAIRS, PHOTOS, BOXES))
        build(pairs, photos, boxes, given.photos, given.output)
