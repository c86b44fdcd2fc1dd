"""What callers may pass for an image, a box or an example, and how it becomes a request's fields."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
from PIL import ExifTags, Image
from pydantic import BaseModel

from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import Click, Example, InteractionExample, Scope

ImageLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
"""A file's path or content, a PIL image, or an array that is (height, width), or that and then RGB or RGBA."""
Numbers = Sequence[float] | np.ndarray

PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


class ExampleFields(TypedDict):
    label: NotRequired[str]
    box: Numbers
    negative: NotRequired[bool]
    scope: NotRequired[Scope]


class ClickFields(TypedDict):
    label: NotRequired[str]
    point: Numbers
    negative: NotRequired[bool]
    scope: NotRequired[Scope]


class QueryFields(TypedDict):
    verb: str
    object: NotRequired[str | None]
    absent: NotRequired[bool]


class InteractionFields(TypedDict):
    verb: str
    object: str
    person_box: Numbers
    object_box: Numbers


class ExampleImageFields(TypedDict):
    image: ImageLike
    examples: NotRequired[Sequence[Example | ExampleFields]]
    clicks: NotRequired[Sequence[Click | ClickFields]]
    interactions: NotRequired[Sequence[InteractionExample | InteractionFields]]
    complete: NotRequired[bool]


def plain(value: object, *, compress: bool) -> Any:
    """As lists, dicts and Python's own numbers, with each `image` as the content of a file."""
    if isinstance(value, Mapping | BaseModel):
        return {
            name: (image_file if name == "image" else plain)(item, compress=compress)
            for name, item in dict(value).items()
        }
    if isinstance(value, list | tuple):
        return [plain(item, compress=compress) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def image_file(image: object, *, compress: bool = True) -> bytes:
    """A file is sent as it is, and pixels without loss."""
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, str) and image.startswith(("http://", "https://")):
        raise InvalidRequest("Lookalike fetches no URL; download the file, and pass its path or its bytes", "image")
    if isinstance(image, str | os.PathLike):
        return Path(image).expanduser().read_bytes()
    if isinstance(image, np.ndarray):
        image = _from_array(image)
    if not isinstance(image, Image.Image):
        raise TypeError(f"image must be a path, bytes, a PIL image or a NumPy array, not {type(image).__name__}")

    # A new image, which has no file behind it. The TIFF reader turns its pixels upright only as it loads them.
    pixels, file, exif = image.copy(), io.BytesIO(), Image.Exif()
    if orientation := image.getexif().get(ExifTags.Base.Orientation):
        exif[ExifTags.Base.Orientation] = orientation
    if pixels.mode in PNG_MODES and (compress or pixels.mode not in ("L", "RGB") or pixels.has_transparency_data):
        pixels.save(file, "PNG", exif=exif, compress_level=1)
    else:
        pixels.save(file, "TIFF", exif=exif, compression="raw")
    return file.getvalue()


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or (array.ndim != 2 and array.shape[2:] not in ((3,), (4,))):
        raise InvalidRequest(
            f"an array must be (height, width), or that and 3 or 4 channels, not {array.shape}", "image"
        )
    if array.ndim == 2:
        return Image.fromarray(array if array.dtype in (np.uint8, np.uint16) else array.astype(np.float32))
    if array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = (array * 255).round().astype(np.uint8)
    if array.dtype != np.uint8:
        raise InvalidRequest(
            f"a colour array must be uint8, or floats from 0 to 1, not {array.dtype} "
            f"from {array.min():g} to {array.max():g}",
            "image",
        )
    return Image.fromarray(array)
