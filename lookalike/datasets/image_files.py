"""Finding the images that labels name, and checking them before any time is spent on training."""

import math
import os
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.problems import raise_together
from lookalike.models.images.decoding import read_picture

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp", ".gif"}
ASPECT_TOLERANCE = 0.02


def image_folder(labels: Path, names: Sequence[Path]) -> Path:
    """Of the places where COCO, CVAT, FiftyOne, Label Studio and Roboflow put images, the one with most of `names`."""
    split = labels.stem.rpartition("_")[2]
    folders = [
        root / below
        for root in (labels.parent, labels.absolute().parent.parent)
        for below in ("", "images", f"images/{split}", split, "data")
    ]
    return max(folders, key=lambda folder: sum(stored_path(folder / name).is_file() for name in names[:50]))


def stored_path(path: Path) -> Path:
    """Labels from macOS or Windows may differ from the file in how accents are stored, or in the extension's case."""
    if path.is_file():
        return path
    spellings = (
        path.with_name(unicodedata.normalize(form, path.stem) + suffix)
        for form in ("NFC", "NFD")
        for suffix in (path.suffix.lower(), path.suffix.upper())
    )
    return next(filter(Path.is_file, spellings), path)


def files_below(folder: Path, suffixes: set[str]) -> list[Path]:
    """Hidden files are left out: macOS puts a "._" twin beside every file on a foreign disk."""
    found = [Path(root, name) for root, _, names in os.walk(folder, followlinks=True) for name in names]
    return sorted(file for file in found if file.suffix.lower() in suffixes and not file.name.startswith("."))


def stem_key(file: Path) -> str:
    """The same for an image and the label file beside it."""
    return unicodedata.normalize("NFC", str(file.absolute().with_suffix("")))


def measure_images(paths: Sequence[Path]) -> list[tuple[int, int]]:
    """The upright (width, height) of each image. They are decoded, so that a damaged one is named now."""

    def measure(path: Path) -> tuple[int, int] | str:
        try:
            picture = read_picture(path.read_bytes(), enough_pixels=1)
        except (OSError, ValueError) as error:
            return f"{path}: {error}"
        return picture.width, picture.height

    require_files(paths)
    with ThreadPoolExecutor() as pool:
        results = list(tqdm(pool.map(measure, paths), "Checking images", len(paths), leave=False, disable=None))
    raise_together([result for result in results if isinstance(result, str)])
    return [result for result in results if not isinstance(result, str)]


def require_files(paths: Sequence[Path]) -> None:
    raise_together([f"the image {path} is missing" for path in paths if not path.is_file()])


def check_shapes(images: Sequence[LabelledImage]) -> list[tuple[int, int]]:
    """Returns the files' sizes, as `measure_images` does."""
    sizes = measure_images([image.path for image in images])
    raise_together(
        [
            f"{image.path} is {width} x {height} when upright, but was labelled as {image.width} x {image.height}: "
            "boxes must be on the image as its EXIF orientation shows it"
            for image, (width, height) in zip(images, sizes, strict=True)
            if not math.isclose(width / height, image.width / image.height, rel_tol=ASPECT_TOLERANCE)
        ]
    )
    return sizes
