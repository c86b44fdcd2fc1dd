"""What a box looks like: a histogram of its colours in each of six bands, from top to bottom."""

import numpy as np
from PIL import Image

THUMBNAIL_SIDE = 640
BANDS, ROWS, COLUMNS, LEVELS = 6, 24, 8, 5
SIZE = BANDS * LEVELS**3
MARGINS = 0.05, 0.2
"""The shares of a box's height and width, at each edge, that are mostly background."""
TO_OPPONENT = np.array([[0.33, 0.33, 0.33], [3.5, -3.5, 0], [1.75, 1.75, -3.5]], np.float32).T / 255
"""Lightness, and two differences of colour, which are stretched since few things are vivid."""
MEMORY_S = 1.0
FIRST_DISTANCE, NOISE_DISTANCE, LEAST_SHARE = 0.1, 0.05, 0.1
"""A distance is 1 less the product of two looks. A track learns its usual one, by at least this share a frame."""
COST, LEAST_COST, MOST_COST = 6.0, -2.0, 10.0
"""For each e-fold of the usual distance. It is bounded, so that a box in the right place outlives a change of light."""

MEMORY = np.dtype([("look", np.float32, SIZE), ("distance", np.float32)])
"""What a track has looked like lately, and how far from that its boxes usually are."""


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


def start(looks_ND: np.ndarray) -> np.ndarray:
    new_N = np.zeros(len(looks_ND), MEMORY)
    new_N["look"], new_N["distance"] = looks_ND, FIRST_DISTANCE
    return new_N


def refreshed(
    memories_N: np.ndarray, looks_ND: np.ndarray, trust_N: np.ndarray, frames_N: np.ndarray, step_s: float
) -> np.ndarray:
    """Each is a plain mean while its track has had few frames."""
    new_N, fresh_N = memories_N.copy(), 1 / (frames_N + 1)
    distances_N = 1 - np.vecdot(memories_N["look"], looks_ND)
    new_N["distance"] += fresh_N.clip(LEAST_SHARE) * (distances_N - memories_N["distance"])
    share_N = fresh_N.clip(1 - np.exp(-step_s / MEMORY_S)) * trust_N
    new_N["look"] += share_N[:, None] * (looks_ND - memories_N["look"])
    new_N["look"] /= np.linalg.norm(new_N["look"], axis=1, keepdims=True).clip(1e-6)
    return new_N


def costs(memories_T: np.ndarray, looks_ND: np.ndarray) -> np.ndarray:
    """[T, N], which are 0 for a box as far from a track's look as usual. So the steadier a look, the more it counts."""
    distances_TN = 1 - memories_T["look"] @ looks_ND.T
    ratios_TN = (distances_TN + NOISE_DISTANCE) / (memories_T["distance"][:, None] + NOISE_DISTANCE)
    return (COST * np.log(ratios_TN)).clip(LEAST_COST, MOST_COST) * looks_ND.any(1)


def _samples(start_N: np.ndarray, end_N: np.ndarray, count: int, margin: float, side: int) -> np.ndarray:
    places_NK = start_N[:, None] + (end_N - start_N)[:, None] * np.linspace(margin, 1 - margin, count)
    return (places_NK * side).astype(int).clip(0, side - 1)
