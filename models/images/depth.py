"""Samples of more than 8 bits -> 8 bits, scaled so that the picture stays visible."""

import sys
from collections.abc import Callable, Iterable

import numpy as np
from PIL import ExifTags, Image, ImageFile

from lookalike.models.images.blocks import Block, blocks
from lookalike.models.images.tiff import Tiff

Parts = Callable[[], Iterable[np.ndarray]]
"""Gives all the samples anew, a block at a time."""

SENSOR_DEPTHS = (8, 10, 12, 14, 16)
"""Cameras and microscopes store these many bits in a 16-bit file, and rarely say so."""
DARK_HIGH_BYTE = 2 ** (SENSOR_DEPTHS[-2] - 8)
LOW_CONTRAST = 1 / 8
"""Values that span less than this share of their depth are measurements, such as temperatures, not brightness."""
DEFECT_SHARE = 1e-4

OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
WHITE_IS_ZERO = 0


def load_as_8_bits(image: ImageFile.ImageFile, reopen: Callable[[], ImageFile.ImageFile]) -> Image.Image:
    """`reopen` gives the same file again, not yet loaded."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _grey(image)
    is_deep = bool(_deep_colour_modes(image))
    image.load()
    if is_deep and max(np.asarray(image.crop(block))[..., :3].max() for block in blocks(image)) < DARK_HIGH_BYTE:
        # Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit picture nearly black.
        _rescale_colour(image, _low_bytes(reopen()))
    return image


def _grey(image: Image.Image) -> Image.Image:
    def values(block: Block) -> np.ndarray:
        return np.nan_to_num(np.array(image.crop(block), np.float32), copy=False, posinf=0, neginf=0)

    # Pillow honours this tag only up to 8 bits.
    inverted = isinstance(image, Tiff) and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
    shown = _shown_range(lambda: map(values, blocks(image)), is_float=image.mode == "F")
    grey = Image.new("L", image.size)
    for block in blocks(image):
        part = _scaled(values(block), *shown)
        grey.paste(Image.fromarray(255 - part if inverted else part), block)
    return grey


def _rescale_colour(high: Image.Image, low: Image.Image) -> None:
    """Of two images with a byte of each sample, `high` takes the result."""

    def samples(block: Block) -> np.ndarray:
        return np.asarray(high.crop(block)).astype(np.uint16) << 8 | np.asarray(low.crop(block))

    shown = _shown_range(lambda: (samples(block)[..., :3] for block in blocks(high)), is_float=False)
    opaque = _full_scale(max(samples(block)[..., 3].max() for block in blocks(high))) if high.mode == "RGBA" else 1
    for block in blocks(high):
        colour, alpha = np.split(samples(block), [3], axis=-1)
        opacity = np.rint(alpha * (255 / opaque)).astype(np.uint8)
        high.paste(Image.fromarray(np.concatenate([_scaled(colour, *shown), opacity], -1)), block)


def _scaled(samples: np.ndarray, low: float, high: float) -> np.ndarray:
    values = samples.astype(np.float32).clip(low, high) - low
    return np.rint(values * (255 / ((high - low) or 1))).astype(np.uint8)


def _shown_range(parts: Parts, *, is_float: bool) -> tuple[float, float]:
    """What becomes black and white: the ends of the depth that the values fill, or else of the values."""
    low, high = _range_without_markers(parts)
    top = 1 if is_float and high <= 1 else _full_scale(high)
    return (0, top) if low >= 0 and (high - low >= LOW_CONTRAST * top or high == low) else (low, high)


def _full_scale(largest: float) -> float:
    return next((2**depth - 1 for depth in SENSOR_DEPTHS if 2**depth > largest), largest)


def _range_without_markers(parts: Parts) -> tuple[float, float]:
    """Leaves out a negative "no data" value and stuck pixels, if they are so far off as to flatten all the rest."""
    ends = [float(end) for part in parts() for end in (part.min(), part.max())]
    low, high = min(ends), max(ends)
    inner_low, inner_high, highest, count = high, low, 0, 0
    for part in parts():
        inner_low = float(part.min(where=part > low, initial=inner_low))
        inner_high = float(part.max(where=part < high, initial=inner_high))
        highest, count = highest + int(np.count_nonzero(part == high)), count + part.size
    far = (inner_high - inner_low) / LOW_CONTRAST
    if low < 0 < far < inner_low - low:
        low = inner_low
    if 0 < far < high - inner_high and highest < DEFECT_SHARE * count:
        high = inner_high
    return low, high


def _deep_colour_modes(image: ImageFile.ImageFile) -> list[str]:
    """For 16-bit colour, the raw mode that reads the high bytes of each tile. Otherwise nothing."""
    modes = [str(tile.args[0] if isinstance(tile.args, tuple) else tile.args) for tile in image.tile]
    return modes if modes and modes[0].startswith(("RGB;16", "RGBA;16", "RGBX;16", "R;16")) else []


def _low_bytes(image: ImageFile.ImageFile) -> Image.Image:
    """Loads 16-bit colour."""
    if isinstance(image, Tiff) and image.has_planes and image.use_load_libtiff:  # which ignores the raw mode
        planes = map(image.plane, range(len(image.getbands())))
        return Image.merge(image.mode, [Image.fromarray(np.asarray(plane).astype(np.uint8)) for plane in planes])
    for index, (tile, high) in enumerate(zip(image.tile, _deep_colour_modes(image), strict=True)):
        low = high[:-1] + OTHER_BYTE[high[-1]]
        image.tile[index] = tile._replace(args=(low, *tile.args[1:]) if isinstance(tile.args, tuple) else low)
    image.load()
    return image
