"""Finding the images in a folder, and making copies on which other tools put the boxes in the right place.

CVAT matches labels to images by their path less its extension, and an upload of files has no folders. Neither it nor
a browser shows every format, and tools differ on EXIF orientation. So copies are upright, in one folder, in a common
format, and each has a stem of its own.
"""

import hashlib
import io
import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from PIL import ExifTags

from lookalike.datasets.image_files import walk
from lookalike.labelling.output_folder import STATE_FOLDER
from lookalike.models.images.decoding import decode_image, open_image

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".flv"}
KEPT_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP"}
LOSSLESS = (".tif", ".tiff", ".bmp", ".gif")
MAX_STEM_BYTES = 200
UNWRITABLE = re.compile("[\x00-\x1f\x7f\\\\\ud800-\udfff\ufffe\uffff]")
"""What XML, UTF-8 or a label file's path cannot hold."""


def find_files(folder: Path, suffixes: set[str]) -> tuple[list[str], dict[str, str]]:
    """Paths below `folder`, and the error of each subfolder that could not be read."""
    images, errors, others = [], dict[str, str](), Counter[str]()

    def failed(error: OSError) -> None:
        errors[Path(error.filename).relative_to(folder).as_posix()] = f"the folder cannot be read: {error.strerror}"

    for root, folders, names in walk(folder, failed):
        below = root.relative_to(folder)
        if below.parts and (root / STATE_FOLDER).is_dir():
            log.info("Leaving out %s, which is Lookalike's output", root)
            folders.clear()
            continue
        for path in (below / name for name in names):
            if path.suffix.lower() in suffixes:
                images.append(path.as_posix())
            else:
                others[path.suffix.lower() or "no extension"] += 1
    if others:
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in others.most_common(8))
        log.info("Leaving out %s files of other kinds: %s", f"{others.total():,}", kinds)
    return sorted(images), errors


def copy_names(sources: Sequence[str]) -> dict[str, str]:
    """`site 2/a.heic` becomes `site 2__a.jpg`. Stems that would be equal, even but for case, get a tag."""
    stems = {
        source: UNWRITABLE.sub("_", unicodedata.normalize("NFC", str(PurePosixPath(source).with_suffix(""))))
        .replace("/", "__")
        .strip()
        for source in sources
    }
    uses, names = Counter(stem.casefold() for stem in stems.values()), {}
    for source, stem in stems.items():
        if uses[stem.casefold()] > 1 or not 0 < len(stem.encode()) <= MAX_STEM_BYTES:
            tag = hashlib.sha256(os.fsencode(source)).hexdigest()[:8]
            stem = f"{stem.encode()[-MAX_STEM_BYTES:].decode(errors='ignore').lstrip('.')}-{tag}"
        suffix = PurePosixPath(source).suffix
        kept = suffix.lower() in KEPT_FORMATS
        names[source] = stem + (suffix if kept else ".png" if suffix.lower() in LOSSLESS else ".jpg")
    return names


def upright_copy(data: bytes, name: str) -> bytes:
    """The file itself if every tool shows it as the model saw it, or else what the model saw."""
    image, wanted = open_image(data), KEPT_FORMATS[PurePosixPath(name).suffix.lower()]
    if (
        {"MPO": "JPEG"}.get(str(image.format), image.format) == wanted
        and image.mode in ("RGB", "L")
        and not image.has_transparency_data
        and not (wanted == "PNG" and data[24] == 16)  # the header's bit depth, which Pillow hides for colour
        and (wanted == "JPEG" or not getattr(image, "is_animated", False))
        and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    ):
        return data
    pixels, file = decode_image(data), io.BytesIO()
    pixels.info = {}  # its orientation and its colour profile have been applied
    pixels.save(file, wanted, quality=95, compress_level=3)
    return file.getvalue()
