"""The one image decoder: a file as someone saved it -> upright 8-bit sRGB."""

import io
import math
import warnings
from typing import NamedTuple

import pi_heif
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from lookalike.models.images.colour import to_srgb
from lookalike.models.images.depth import load_as_8_bits
from lookalike.models.images.limits import MAX_IMAGE_PIXELS, ImageError, TooManyPixels, UnknownFormat
from lookalike.models.images.tiff import Tiff, is_geotiff

pi_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `max_pixels` is the limit

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF")
"""Pillow reads more, but some of those readers start other programs. MPO comes under JPEG, and TIFF has its own."""

TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. `ImageOps.exif_transpose` also rewrites the other tags, and fails on damaged ones."""


class Picture(NamedTuple):
    pixels: Image.Image
    width: int
    """Of the upright image at full size, which `pixels` may be a reduction of."""
    height: int
    has_more_frames: bool


def decode_image(data: bytes) -> Image.Image:
    """The whole image at full size."""
    return read_picture(data).pixels


def read_picture(
    data: bytes,
    max_pixels: int = MAX_IMAGE_PIXELS,
    enough_pixels: int | None = None,
) -> Picture:
    """With `enough_pixels`, a JPEG is decoded at the smallest reduction that keeps so many, which is much faster."""
    try:
        image = open_image(data)
        width, height = image.size
        if width * height > max_pixels:
            raise TooManyPixels(
                f"the image has {width} x {height} = {width * height:,} pixels; the limit is {max_pixels:,}"
            )
        has_more_frames = image.format != "MPO" and getattr(image, "is_animated", False)
        if enough_pixels is not None:
            scale = math.sqrt(enough_pixels / (width * height))
            image.draft(None, (math.ceil(width * scale), math.ceil(height * scale)))
        pixels = load_as_8_bits(image, reopen=lambda: open_image(data))
        # Read after loading: the TIFF and HEIF readers turn the image themselves, and then drop the tag.
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        # GDAL tags a fourth band as alpha unless told otherwise, and in aerial photos it is often near infrared.
        profile, alpha_is_mask = image.info.get("icc_profile"), is_geotiff(image)
        del image  # so that no more than two copies are ever held
        pixels = to_srgb(pixels, profile, alpha_is_mask=alpha_is_mask)
    except ImageError:
        raise
    except Image.DecompressionBombError as error:
        raise TooManyPixels(f"the image has too many pixels; the limit is {max_pixels:,}") from error
    except Exception as error:  # Pillow's readers raise all kinds on damaged files
        raise ImageError(f"the image is truncated or damaged: {error}") from error

    if orientation in TO_UPRIGHT:
        pixels = pixels.transpose(TO_UPRIGHT[orientation])
        if orientation >= 5:
            width, height = height, width
    return Picture(pixels, width, height, has_more_frames)


def open_image(data: bytes) -> ImageFile.ImageFile:
    """Reads the header only."""
    if not data:
        raise ImageError("the image is empty (0 bytes)")
    if data.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return Tiff(data)
    try:
        return Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError as error:
        for name in FORMATS:
            accepts = Image.OPEN[name][1]
            if accepts and accepts(data[:16]):
                raise ImageError(
                    f"the image starts like a {name} file, but it is truncated, damaged or of a kind of {name} "
                    "that cannot be read"
                ) from error
        raise UnknownFormat(
            f"not an image in a supported format (JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF): "
            f"it starts with {data[:16]!r}"
        ) from error
