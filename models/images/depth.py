"""Samples of more than 8 bits -> 8 bits, scaled so that the picture stays visible."""

import sys
from collections.abc import Callable

import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

SENSOR_DEPTHS = (8, 10, 12, 14, 16)
"""Cameras and microscopes store these many bits in a 16-bit file, and rarely say so."""
LOW_CONTRAST = 1 / 8
"""Values that span less than this share of their depth are measurements, such as temperatures, not brightness."""
DEFECT_SHARE = 1e-4

OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
WHITE_IS_ZERO = 0


def load_as_8_bits(image: ImageFile.ImageFile, reopen: Callable[[], ImageFile.ImageFile]) -> Image.Image:
    """`reopen` gives the same file again, not yet loaded."""
    if image.mode == "F" or image.mode.startswith("I"):
        grey = _scaled(np.asarray(image))
        # Pillow honours this tag only up to 8 bits.
        is_tiff = isinstance(image, TiffImagePlugin.TiffImageFile)
        inverted = is_tiff and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
        return Image.fromarray(255 - grey if inverted else grey)

    modes = _deep_colour_modes(image)
    _load_with(image, modes)
    if not modes or (high := np.asarray(image))[..., :3].max() >= 2 ** (SENSOR_DEPTHS[-2] - 8):
        return image
    # Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit picture nearly black.
    low = _load_with(reopen(), [mode[:-1] + OTHER_BYTE[mode[-1]] for mode in modes])
    colour, alpha = np.split(high.astype(np.uint16) << 8 | np.asarray(low), [3], axis=-1)
    opacity = np.rint(alpha * (255 / _full_scale(alpha.max(initial=0)))).astype(np.uint8)
    return Image.fromarray(np.concatenate([_scaled(colour), opacity], -1))


def _scaled(samples: np.ndarray) -> np.ndarray:
    """By the depth that the values fill, or else by their range."""
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = _range_without_markers(values)
    top = 1 if samples.dtype.kind == "f" and high <= 1 else _full_scale(high)
    if low >= 0 and (high - low >= LOW_CONTRAST * top or high == low):
        low, high = 0, top
    values.clip(low, high, out=values)
    values -= low
    values *= 255 / ((high - low) or 1)
    return np.rint(values, out=values).astype(np.uint8)


def _full_scale(largest: float) -> float:
    return next((2**depth - 1 for depth in SENSOR_DEPTHS if 2**depth > largest), largest)


def _range_without_markers(values: np.ndarray) -> tuple[float, float]:
    """Leaves out a negative "no data" value and stuck pixels, if they are so far off as to flatten all the rest."""
    low, high = float(values.min()), float(values.max())
    inner_low = float(values.min(where=values > low, initial=high))
    inner_high = float(values.max(where=values < high, initial=low))
    far = (inner_high - inner_low) / LOW_CONTRAST
    if low < 0 < far < inner_low - low:
        low = inner_low
    if 0 < far < high - inner_high and (values == high).mean() < DEFECT_SHARE:
        high = inner_high
    return low, high


def _deep_colour_modes(image: ImageFile.ImageFile) -> list[str]:
    """For 16-bit colour, the raw mode that reads the high bytes of each tile. Otherwise nothing."""
    modes = [str(tile.args[0] if isinstance(tile.args, tuple) else tile.args) for tile in image.tile]
    if modes and modes[0].startswith(("RGB;16", "RGBA;16", "RGBX;16", "R;16")):
        return modes
    is_planar_tiff = isinstance(image, TiffImagePlugin.TiffImageFile) and modes[:1] == ["R"]
    if is_planar_tiff and 16 in (tags := image.getexif())[ExifTags.Base.BitsPerSample]:
        # Pillow 12 takes separate, uncompressed planes for 8-bit ones.
        return [f"{band};16{'L' if tags.endian == '<' else 'B'}" for band in modes]
    return []


def _load_with(image: ImageFile.ImageFile, modes: list[str]) -> Image.Image:
    for index, (tile, mode) in enumerate(zip(image.tile, modes, strict=False)):
        image.tile[index] = tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)
    image.load()
    return image
