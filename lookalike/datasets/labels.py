"""A labelled set, whatever format it was read from."""

import hashlib
import math
import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from lookalike.datasets.problems import reading
from lookalike.models.images.decoding import decode_image

Split = Literal["train", "test"]
Box = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True, eq=False)
class LabelledImage:
    path: Path
    width: int
    """Of the upright image as it was labelled. The file may be a scaled copy."""
    height: int
    boxes_M4: np.ndarray
    """Pixel xyxy, inside the image."""
    labels: tuple[str, ...]
    crowds: tuple[tuple[str, Box], ...] = ()
    """Regions whose objects are not boxed one by one. Evaluation ignores detections in them."""
    absent: frozenset[str] | None = None
    """LVIS: the classes known to be absent. None where every class of the set is labelled in every image."""
    partly_labelled: frozenset[str] = frozenset()
    """The classes of which only some objects are boxed."""
    reviewed: bool = False
    """Whether the file shows that somebody checked this image, as only CVAT's and Label Studio's do."""

    def pixels(self) -> Image.Image:
        with reading(self.path):
            return decode_image(self.path.read_bytes())

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.labels))

    @property
    def unit_boxes_M4(self) -> np.ndarray:
        """xyxy as fractions of the image."""
        return self.boxes_M4 / np.array([self.width, self.height] * 2, np.float32)

    def boxes_in(self, size_wh: tuple[int, int]) -> np.ndarray:
        """In the pixels of a file of that size, which may be a scaled copy."""
        return (self.unit_boxes_M4.astype(float) * [*size_wh, *size_wh]).round(2)

    def unboxed_among(self, classes: Iterable[str]) -> set[str]:
        """The classes of which an object may have no box: those with a crowd or a point, or that went unchecked."""
        unchecked = set() if self.absent is None else set(classes) - self.absent - set(self.labels)
        return unchecked.union(self.partly_labelled, (label for label, _ in self.crowds))


@dataclass(frozen=True)
class LabelledSet:
    source: Path
    images: Sequence[LabelledImage]
    classes: Sequence[str]
    kind: Literal["detection", "grounding"] = "detection"
    frequencies: Mapping[str, str] = field(default_factory=dict)
    """LVIS: whether each class is rare, common or frequent, as "r", "c" or "f"."""
    skipped_boxes: int = 0
    """How many shapes of the file were points or lines, or had less than a pixel inside their image."""
    lists_classes: bool = False
    """Whether `classes` has all that could be used, and not only those that were."""

    def without(self, other: LabelledSet) -> LabelledSet:
        taken = {image.path.resolve() for image in other.images}
        return replace(self, images=[image for image in self.images if image.path.resolve() not in taken])

    def hold_out(self, share: float) -> tuple[LabelledSet, LabelledSet]:
        """The rest, and `share` of the images. File names decide, so training and evaluation agree on the split."""
        order = sorted(self.images, key=lambda image: shuffle_key(image.path.name))
        count = round(share * len(order))
        if not 0 < count < len(order):
            raise ValueError(f"holding out {share} of the {len(order)} images of {self.source} leaves one part empty")
        return replace(self, images=order[count:]), replace(self, images=order[:count])


def shuffle_key(name: str) -> bytes:
    """Sorts files into a random order that is the same each time."""
    return hashlib.sha256(os.fsencode(name)).digest()


def class_name(text: str) -> str:
    """One spelling for names that look the same: spaces come in kinds, and macOS stores accents apart."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def relative_path(text: str) -> Path:
    """A path as a label file gives it, which on Windows is with backslashes."""
    return Path(text.strip().replace("\\", "/"))


def text_lines(path: Path) -> list[str]:
    """Not `splitlines`, which also splits at characters that a name may hold."""
    with reading(path):
        return path.read_text("utf-8-sig").split("\n")


def enclosing_box(points: Iterable[Sequence[float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def turned_box(box: Box, degrees: float) -> Box:
    """The upright box round `box` once it is turned about its centre, as CVAT stores one."""
    if not degrees:
        return box
    x1, y1, x2, y2 = box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    width, height = (x2 - x1) * cos + (y2 - y1) * sin, (x2 - x1) * sin + (y2 - y1) * cos
    return (x1 + x2 - width) / 2, (y1 + y2 - height) / 2, (x1 + x2 + width) / 2, (y1 + y2 + height) / 2


def labelled_image(path: Path, width: int, height: int, objects: Sequence[tuple[str, Box]]) -> LabelledImage:
    """Clips the pixel xyxy boxes to the image, and leaves out those of which less than a pixel remains.

    Some tools store the corners in the order in which they were drawn.
    """
    boxes_M4 = np.sort(np.array([box for _, box in objects], np.float32).reshape(-1, 2, 2), 1).reshape(-1, 4)
    boxes_M4 = boxes_M4.clip(0, np.array([width, height] * 2, np.float32))
    kept = np.flatnonzero((boxes_M4[:, 2:] - boxes_M4[:, :2]).min(1) >= 1).tolist()
    return LabelledImage(path, width, height, boxes_M4[kept], tuple(objects[index][0] for index in kept))
