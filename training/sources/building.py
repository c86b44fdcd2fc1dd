"""From a source to a COCO folder of small images."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from lookalike.datasets.labels import LabelledImage
from lookalike.models.images.decoding import read_picture
from lookalike.training.derived.coco_writer import Scene, write_coco
from lookalike.training.sources.joining import Joined
from lookalike.training.sources.manifest import Source
from lookalike.training.sources.repository import open_commit
from lookalike.training.sources.sampling import sample

SIDE, LARGEST_SIDE = 640, 1024
SMALL_OBJECT = 14
"""A set's images exceed `SIDE` only to keep its median object this many pixels across."""


def build(source: Source, folder: Path, clones: Path | None, host: str) -> None:
    """`folder` appears only when it is whole."""
    with TemporaryDirectory(prefix=".", dir=folder.parent) as temporary:
        scratch = Path(temporary)
        opened = partial(open_commit, clones=clones, host=host, scratch=scratch)
        commit, labels = opened(source.repository, source.commit), source.labels
        files = Joined(commit, opened(labels.repository, labels.commit), labels.paths) if labels else commit
        images = sample(source, files, scratch)
        side = source.side or _longest_side(images)
        write_coco(
            (_shrunk(image, side) for image in images), scratch / "set", ".webp", quality=source.quality, method=2
        )
        (scratch / "set").rename(folder)


def _longest_side(images: Sequence[LabelledImage]) -> int:
    shares = [
        np.sqrt((image.boxes_M4[:, 2:] - image.boxes_M4[:, :2]).prod(1)) / max(image.width, image.height)
        for image in images
    ]
    return round(np.clip(SMALL_OBJECT / np.median(np.concatenate(shares)), SIDE, LARGEST_SIDE))


def _shrunk(image: LabelledImage, side: int) -> Scene:
    scale = side / max(image.width, image.height)
    pixels = read_picture(image.path.read_bytes(), enough_pixels=round(image.width * image.height * scale**2)).pixels
    pixels.thumbnail((side, side), Image.Resampling.BICUBIC)
    boxes_M4 = image.unit_boxes_M4 * np.array(pixels.size * 2)
    return Scene(pixels, (np.round(boxes_M4 * 8) / 8).tolist(), image.labels)  # eighths subtract exactly, and are short
