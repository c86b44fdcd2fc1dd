"""Any of Pillow's pixel formats -> 8-bit sRGB, as a viewer would show it."""

import io
import sys
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageCms, ImageFile

SENSOR_DEPTHS = (8, 10, 12, 14, 16)
"""Cameras and microscopes store these many bits in a 16-bit file, and rarely say so."""

SRGB = ImageCms.createProfile("sRGB")
OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def to_srgb(image: ImageFile.ImageFile, reopen: Callable[[], ImageFile.ImageFile]) -> Image.Image:
    """Load `image`. Transparency is laid on white. `reopen` gives the same file again, not yet loaded."""
    deep_colour = bool(image.tile) and _raw_mode(image.tile[0]).startswith(("RGB;16", "RGBA;16", "RGBX;16"))
    image.load()
    pixels: Image.Image = image
    if image.mode == "F" or image.mode.startswith("I"):
        pixels = Image.fromarray(_to_8_bits(np.asarray(image)))
    elif deep_colour:
        pixels = _rescale_deep_colour(image, reopen)

    alpha = None
    if pixels.has_transparency_data:
        pixels = pixels.convert("RGBA")
        alpha = pixels.getchannel("A")
    elif pixels.mode not in ("RGB", "CMYK"):
        pixels = pixels.convert("RGB")
    pixels = _apply_profile(pixels, image.info.get("icc_profile"))
    return pixels if alpha is None else Image.composite(pixels, Image.new("RGB", pixels.size, "white"), alpha)


def _to_8_bits(samples: np.ndarray) -> np.ndarray:
    """Scale, never clip: by the depth that the values fill, or by their range where they have no depth."""
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = min(float(values.min()), 0), float(values.max())
    if low == 0:
        tops = [1] * (samples.dtype.kind == "f") + [2**depth - 1 for depth in SENSOR_DEPTHS]
        high = next((top for top in tops if top >= high), high)
    values -= low
    values *= 255 / ((high - low) or 1)
    return np.rint(values, out=values).astype(np.uint8)


def _rescale_deep_colour(high_bytes: Image.Image, reopen: Callable[[], ImageFile.ImageFile]) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit picture nearly black."""
    high = np.array(high_bytes)
    if high[..., :3].max() >= 2 ** (SENSOR_DEPTHS[-2] - 8):
        return high_bytes
    low_bytes = reopen()  # read with the byte order reversed
    for index, tile in enumerate(low_bytes.tile):
        mode = _raw_mode(tile)[:-1] + OTHER_BYTE[_raw_mode(tile)[-1]]
        low_bytes.tile[index] = tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)
    whole = high.astype(np.uint16) << 8 | np.asarray(low_bytes)
    high[..., :3] = _to_8_bits(whole[..., :3])
    return Image.fromarray(high)


def _raw_mode(tile: ImageFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _apply_profile(pixels: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not (source.profile.profile_description or "").startswith("sRGB"):
                return ImageCms.buildTransform(source, SRGB, pixels.mode, "RGB").apply(pixels)
        except (OSError, ImageCms.PyCMSError):
            pass  # viewers, too, ignore a profile that is damaged or is for another colour space
    return pixels if pixels.mode == "RGB" else pixels.convert("RGB")
