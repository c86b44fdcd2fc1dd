"""What a box looks like: a histogram of its colours in each of three bands, from top to bottom."""

import numpy as np
from PIL import Image

THUMBNAIL_SIDE = 640
BANDS, ROWS, COLUMNS, LEVELS = 3, 18, 6, 5
SIZE = BANDS * LEVELS**3
MARGINS = 0.05, 0.2
"""The shares of a box's height and width, at each edge, that are mostly background."""
TO_OPPONENT = np.array([[0.33, 0.33, 0.33], [1.5, -1.5, 0], [0.75, 0.75, -1.5]], np.float32).T / 255
"""Lightness, and two differences of colour, which are stretched since few things are vivid."""


def thumbnail(image: Image.Image) -> np.ndarray:
    """[H, W, 3] of an upright RGB frame: all that tracking needs of its pixels."""
    return np.asarray(image.reduce(-(-max(image.size) // THUMBNAIL_SIDE)))


def describe(pixels_HW3: np.ndarray, boxes_N4: np.ndarray) -> np.ndarray:
    """[N, SIZE] unit vectors, whose products are Bhattacharyya coefficients. Boxes are fractions of the frame."""
    rows_NR, columns_NC = (
        _samples(boxes_N4[:, near], boxes_N4[:, near + 2], count, margin, side)
        for near, count, margin, side in zip((1, 0), (ROWS, COLUMNS), MARGINS, pixels_HW3.shape[:2], strict=True)
    )
    points = len(boxes_N4), BANDS, ROWS // BANDS * COLUMNS
    colours = pixels_HW3[rows_NR[:, :, None], columns_NC[:, None]].reshape(*points, 3) @ TO_OPPONENT
    levels = (colours + np.array([0, 0.5, 0.5], np.float32)).clip(0, 1) * (LEVELS - 1)
    light, red, yellow = np.moveaxis((1 - abs(levels[..., None] - np.arange(LEVELS, dtype=np.float32))).clip(0), 3, 0)
    hues = (red[..., None] * yellow[..., None, :]).reshape(*points, LEVELS**2)
    return np.sqrt((light.mT @ hues).reshape(-1, SIZE) / (ROWS * COLUMNS))


def _samples(start_N: np.ndarray, end_N: np.ndarray, count: int, margin: float, side: int) -> np.ndarray:
    places_NK = start_N[:, None] + (end_N - start_N)[:, None] * np.linspace(margin, 1 - margin, count)
    return (places_NK * side).astype(int).clip(0, side - 1)
