"""Finding the images that labels name, and checking them before any time is spent on training."""

import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from tqdm import tqdm

from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.problems import raise_together
from lookalike.models.images.decoding import read_picture

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp", ".gif"}
IMAGE_SUFFIXES |= {".jfif", ".jpe", ".mpo"}
SYSTEM_NAMES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
ASPECT_TOLERANCE = 0.02
UPLOAD_PREFIX = re.compile("^[0-9a-f]{8}(-|__)")
"""What Label Studio puts before a file's name."""


def image_folder(labels: Path, names: Sequence[Path]) -> Path:
    """Of the places where COCO, CVAT, FiftyOne, Label Studio and Roboflow put images, the one with most of `names`."""
    split = labels.stem.rpartition("_")[2]
    folders = [
        root / below
        for root in (labels.parent, labels.absolute().parent.parent)
        for below in ("", "images", f"images/{split}", split, "data")
    ]
    return max(folders, key=lambda folder: sum(stored_path(folder / name).is_file() for name in names[:50]))


def locate_images(labels: Path, names: Sequence[Path], images_dir: Path | None) -> list[Path]:
    """For a tool's export, which names its images as the tool stored them."""
    folder = images_dir or image_folder(labels, names)
    paths = [stored_path(folder / name) for name in names]
    if not all(map(Path.is_file, paths)):
        paths = find_images(paths, images_dir or (folder if folder.name == "images" else folder / "images"))
    if not any(map(Path.is_file, paths)):
        where = f"it is not below {images_dir}" if images_dir else "give their folder as --images"
        raise ValueError(f"none of its images was found, such as {names[0].name}: {where}")
    return paths


def find_images(paths: Sequence[Path], folder: Path) -> list[Path]:
    """Each path that is no file gives way to the image of its name below `folder`, if there is one.

    Labels may have the paths of the machine that wrote them, and the names that Label Studio gave the uploads.
    """
    by_name = defaultdict(list)
    for file in files_below(folder, IMAGE_SUFFIXES):
        by_name[_plain_stem(file.stem)].append(file)

    def likeness(file: Path, path: Path) -> tuple[int, bool, bool]:
        same_folders = map(str.__eq__, reversed(file.parent.parts), reversed(path.parent.parts), strict=False)
        return sum(takewhile(bool, same_folders)), file.stem == path.stem, file.suffix.lower() == path.suffix.lower()

    def find(path: Path) -> Path:
        stems = (path.stem, unquote(UPLOAD_PREFIX.sub("", path.stem)))
        files = next(filter(None, (by_name.get(_plain_stem(stem)) for stem in stems)), [path])
        best, *others = sorted(files, key=lambda file: likeness(file, path), reverse=True)
        if others and likeness(others[0], path) == likeness(best, path):
            raise ValueError(f"the labels of {path.stem} could be those of {best} or of {others[0]}")
        return best

    found = {path: path if path.is_file() else find(path) for path in paths}
    raise_together(
        [
            f"{count} labelled images have the name of {file}"
            for file, count in Counter(found.values()).items()
            if count > 1
        ]
    )
    return [found[path] for path in paths]


def _plain_stem(stem: str) -> str:
    """As an upload to Label Studio leaves it."""
    return re.sub(r"[^-\w.]", "", unicodedata.normalize("NFC", stem).strip().replace(" ", "_"))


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


def walk(
    folder: Path, on_error: Callable[[OSError], None] | None = None
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`, through links but not round a loop, and without what is hidden or is the system's own.

    macOS puts a "._" twin beside every file on a foreign disk, and Jupyter keeps stale copies in a hidden folder.
    """
    for text, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        root = Path(text)
        folders[:] = [name for name in folders if not name.startswith(SYSTEM_NAMES)]
        if any(root.samefile(folder / parent) for parent in root.relative_to(folder).parents):
            folders.clear()
        else:
            yield root, folders, [name for name in names if not name.startswith(".")]


def files_below(folder: Path, suffixes: set[str]) -> list[Path]:
    found = (root / name for root, _, names in walk(folder) for name in names)
    return sorted(file for file in found if file.suffix.lower() in suffixes)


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


def known_sizes(paths: Sequence[Path], stated: Sequence[tuple[int | None, int | None]]) -> list[tuple[int, int]]:
    """The sizes that labels state. Where they have none, or 0, the image is measured."""
    measured = iter(measure_images([path for path, size in zip(paths, stated, strict=True) if not all(size)]))
    return [(width, height) if width and height else next(measured) for width, height in stated]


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
