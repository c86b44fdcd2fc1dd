"""A picture as the service reads it, in a form that every browser shows."""

import hashlib
import io
import math
from typing import NamedTuple

from PIL import Image

from lookalike.models.images.decoding import read_picture
from lookalike.service.runtime.decoding import decode_aside

MAX_PREVIEW_PIXELS = 16_000_000
"""Phones refuse a larger canvas."""
MAX_PREVIEW_SIDE = 16_000
"""And graphics cards a longer one."""
JPEG_QUALITY = 90


class Preview(NamedTuple):
    jpeg: bytes
    width: int
    """Of the upright image at full size, which boxes refer to."""
    height: int
    sha256: str
    """Of the source file, which is how a prompt set names it."""


def make_preview(data: bytes, pixels: int, max_image_pixels: int) -> Preview:
    """Browsers cannot read HEIC or TIFF, and differ on EXIF and 16-bit files, so the page decodes no user's file."""

    def render() -> Preview:
        picture = read_picture(data, max_image_pixels, pixels)
        size_wh = picture.width, picture.height
        scale = min(1, math.sqrt(pixels / math.prod(size_wh)), MAX_PREVIEW_SIDE / max(size_wh))
        width, height = (max(1, int(side * scale)) for side in size_wh)
        shown = picture.pixels.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)
        file = io.BytesIO()
        shown.save(file, "JPEG", quality=JPEG_QUALITY, subsampling=0)
        return Preview(file.getvalue(), *size_wh, hashlib.sha256(data).hexdigest())

    return decode_aside(data, max_image_pixels, render)
