"""Pixels and fractions of the image: the one place where either becomes the other."""

from collections.abc import Sequence

import numpy as np

from lookalike.service.schema.errors import InvalidRequest

NORMALISED_UP_TO = 1.5
"""A box with no coordinate above this was given in fractions, perhaps with a little overhang."""

THINNEST_PIXELS = 0.1
EVERYWHERE = np.array([0, 0, 1, 1], np.float32)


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
            raise InvalidRequest(f"{list(boxes[index])} {problem}", name)
    return fractions_N4


def to_region(region: Sequence[float] | None, width: int, height: int) -> np.ndarray:
    return EVERYWHERE if region is None else to_fractions([region], width, height, "region")[0]


def to_pixels(fractions_N4: np.ndarray, width: int, height: int) -> list[list[float]]:
    return (fractions_N4.astype(np.float64) * [width, height, width, height]).round(2).tolist()
