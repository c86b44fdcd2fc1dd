"""Pixels and fractions of the image: the one place where either becomes the other."""

import math
from collections.abc import Sequence

import numpy as np

from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.service.errors import InvalidRequest

NORMALISED_UP_TO = 1.5
"""A box with no coordinate above this was given in fractions, perhaps with a little overhang."""

THINNEST_PIXELS = 0.1

INPUT_SCALE = 14 / 15
INPUT_SIDE_RANGE = (0.8, 1.1)
"""The network sees an image at `INPUT_SCALE`, unless its side would leave this range of `image_side`."""


def input_pixels(config: DetrVipConfig) -> tuple[int, int]:
    """The least and the most pixels that the network is given."""
    least, most = (round((factor * config.image_side) ** 2) for factor in INPUT_SIDE_RANGE)
    return least, most


def input_size_wh(width: int, height: int, config: DetrVipConfig) -> tuple[int, int]:
    """The size at which the network sees an image. The aspect ratio is kept, up to a long, thin strip."""
    least, most = input_pixels(config)
    # Photos are sized by their long side, so a wide one gets as many cells as a 4:3 one of that length.
    area = max(width * height, 3 / 4 * max(width, height) ** 2)
    cells = min(max(area * INPUT_SCALE**2, least), most) / config.size_step**2
    narrowest = min(4, math.sqrt(cells))
    columns, rows = (
        min(max(math.sqrt(cells * ratio), narrowest), cells / narrowest) for ratio in (width / height, height / width)
    )
    return round(columns) * config.size_step, round(rows) * config.size_step


def to_fractions(boxes: Sequence[Sequence[float]], width: int, height: int, field: str) -> np.ndarray:
    """[N, 4]: callers' pixel boxes, clipped to the image. `field` names them in any error: a list, or `region`."""
    pixels_N4 = np.array(boxes, np.float64).reshape(-1, 4)
    fractions_N4 = (pixels_N4 / [width, height, width, height]).clip(0, 1).astype(np.float32)
    problems = {
        f"lies outside the image, which is {width} x {height} pixels when upright": (
            fractions_N4[:, 2:] <= fractions_N4[:, :2]
        ).any(1),
        f"is empty: it is under {THINNEST_PIXELS} pixels wide or high": (
            (pixels_N4[:, 2:] - pixels_N4[:, :2] < THINNEST_PIXELS)
            & (pixels_N4.max(1, keepdims=True) > NORMALISED_UP_TO)
        ).any(1),
        f"looks normalised to 0..1; give pixels of the {width} x {height} image": (
            np.abs(pixels_N4) <= NORMALISED_UP_TO
        ).all(1),
    }
    for problem, found_N in problems.items():
        if found_N.any():
            index = int(found_N.argmax())
            name = field if field == "region" else f"{field}[{index}].box"
            raise InvalidRequest(f"{name}: {list(boxes[index])} {problem}")
    return fractions_N4


def to_pixels(fractions_N4: np.ndarray, width: int, height: int) -> list[list[float]]:
    return (fractions_N4.astype(np.float64) * [width, height, width, height]).round(2).tolist()
