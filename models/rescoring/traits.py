"""The colour and shape of what is in a box, measured on the pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

COLOUR, CONTRAST, SCALE, ASPECT = slice(0, 3), slice(3, 7), slice(7, 8), slice(8, 9)
"""The parts of a row of traits: the middle's YCbCr; the box against its surroundings, and its texture; log size, as a
share of the image's; log aspect ratio."""
SKETCH_SIDE = 8
SKETCH = slice(9, 9 + SKETCH_SIDE**2)
"""The rest: the box's brightness on a coarse grid, less its mean, with a length of 1 unless the box is nearly flat."""
TRAITS = SKETCH.stop
FLAT_LEVELS = 3
"""Of 255. Brightness that varies less than this is noise."""

CHANNEL_WEIGHTS = np.array([1, 3, 3]) / 255
"""Chroma spans far less than brightness does, and changes less with the light."""

BLANK_CONTRAST = 0.15


class Descriptors(NamedTuple):
    """What is in each of some boxes, as far as that is known without another pass of the network."""

    appearance_NA: np.ndarray
    traits_NR: np.ndarray

    @property
    def size(self) -> int:
        return len(self.traits_NR)

    def select(self, which: np.ndarray | slice) -> Descriptors:
        return Descriptors(self.appearance_NA[which], self.traits_NR[which])

    @staticmethod
    def joined(parts: Sequence[Descriptors]) -> Descriptors:
        parts = [part for part in parts if part.size] or parts[:1]
        return Descriptors(*map(np.concatenate, zip(*parts, strict=True)))


def is_blank(traits_R: np.ndarray) -> bool:
    """Whether a box has hardly any texture, or contrast with its surroundings."""
    contrast_4 = traits_R[CONTRAST]
    return bool(np.linalg.norm(contrast_4[:3]) + contrast_4[3] < BLANK_CONTRAST)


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
        return np.concatenate([*parts, self._sketches(boxes_N4)], 1, dtype=np.float32)

    def _sketches(self, boxes_N4: np.ndarray) -> np.ndarray:
        cuts_NS2 = np.linspace(boxes_N4[:, :2], boxes_N4[:, 2:], SKETCH_SIDE + 1, axis=1)
        low_NS2, high_NS2 = self._pixels(cuts_NS2[:, :-1], cuts_NS2[:, 1:])
        (x1, x2), (y1, y2) = (low_NS2[:, None, :, 0], high_NS2[:, None, :, 0]), (low_NS2[..., 1:], high_NS2[..., 1:])
        cells_NS = (_summed(self._sums[..., 0], x1, y1, x2, y2) / ((x2 - x1) * (y2 - y1))).reshape(-1, SKETCH_SIDE**2)
        cells_NS -= cells_NS.mean(1, keepdims=True)
        return cells_NS / np.sqrt((cells_NS**2 + FLAT_LEVELS**2).sum(1, keepdims=True))

    def _means(self, boxes_N4: np.ndarray, grown: float) -> np.ndarray:
        centre, reach = (boxes_N4[:, :2] + boxes_N4[:, 2:]) / 2, grown * (boxes_N4[:, 2:] - boxes_N4[:, :2]) / 2
        low, high = self._pixels(centre - reach, centre + reach)
        return _summed(self._sums, *low.T, *high.T) / (high - low).prod(1, keepdims=True)

    def _pixels(self, near: np.ndarray, far: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Corners as fractions -> as indices of the tables, at least one pixel apart."""
        low = np.floor(near * self._size_wh + 0.25).clip(0, self._size_wh - 1).astype(int)
        return low, np.ceil(far * self._size_wh - 0.25).clip(low + 1, self._size_wh).astype(int)


def _summed(sums: np.ndarray, x1: np.ndarray, y1: np.ndarray, x2: np.ndarray, y2: np.ndarray) -> np.ndarray:
    return sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1]
