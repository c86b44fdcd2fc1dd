"""The colour and shape of what is in a box, measured on the pixels."""

import numpy as np
from PIL import Image

COLOUR, CONTRAST, SCALE, ASPECT = slice(0, 3), slice(3, 7), slice(7, 8), slice(8, 9)
"""The parts of a row of traits: the middle's YCbCr; the box against its surroundings, and its texture; log size, as a
share of the image's; log aspect ratio."""
TRAITS = 9

CHANNEL_WEIGHTS = np.array([1, 3, 3]) / 255
"""Chroma spans far less than brightness does, and changes less with the light."""


class TraitMeter:
    """Summed-area tables of one image, which give any box's traits in constant time."""

    def __init__(self, image: Image.Image, share: float = 1.0) -> None:
        """`image` may be a tile, with this share of the whole image's area."""
        ycbcr_HW3 = np.asarray(image.reduce(2).convert("YCbCr"))
        self._size_wh = np.array(ycbcr_HW3.shape[1::-1])
        self._whole_side = np.sqrt(self._size_wh.prod() / share)
        self._sums = np.zeros((self._size_wh[1] + 1, self._size_wh[0] + 1, 4), np.int64)
        self._sums[1:, 1:, :3] = ycbcr_HW3
        self._sums[..., 3] = self._sums[..., 0] ** 2
        for axis in (0, 1):
            self._sums.cumsum(axis, out=self._sums)

    @property
    def nbytes(self) -> int:
        return self._sums.nbytes

    def measure(self, boxes_N4: np.ndarray) -> np.ndarray:
        """[N, TRAITS]"""
        middle, whole, around = (self._means(boxes_N4, grown) for grown in (0.5, 1, 1.4))
        deviation = np.sqrt(np.maximum(whole[:, 3:] - whole[:, :1] ** 2, 0)) / 255
        sides_N2 = np.maximum(boxes_N4[:, 2:] - boxes_N4[:, :2], 1e-3) * self._size_wh / self._whole_side
        log_width, log_height = np.log(sides_N2).T[:, :, None]
        colour, contrast = middle[:, :3] * CHANNEL_WEIGHTS, (whole - around)[:, :3] * CHANNEL_WEIGHTS
        parts = [colour, 2 * contrast, 2 * deviation, (log_width + log_height) / 2, log_width - log_height]
        return np.concatenate(parts, 1, dtype=np.float32)

    def _means(self, boxes_N4: np.ndarray, grown: float) -> np.ndarray:
        centre, reach = (boxes_N4[:, :2] + boxes_N4[:, 2:]) / 2, grown * (boxes_N4[:, 2:] - boxes_N4[:, :2]) / 2
        low = np.floor((centre - reach) * self._size_wh + 0.25).clip(0, self._size_wh - 1).astype(int)
        high = np.ceil((centre + reach) * self._size_wh - 0.25).clip(low + 1, self._size_wh).astype(int)
        (x1, y1), (x2, y2), sums = low.T, high.T, self._sums
        return (sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1]) / (high - low).prod(1, keepdims=True)
