"""A second look at a box: its own pixels, enlarged, through a tower that sees nothing else. Not thread-safe."""

import math
from abc import ABC, abstractmethod
from functools import partial

import numpy as np
from PIL import Image

from lookalike.export.stages import CROP_PIXELS
from lookalike.models.towers.siglip_sizes import PIXELS
from lookalike.service.backends.crops import CropEngine
from lookalike.service.detection.images import EncodedImage
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.runtime.sized_cache import SizedCache
from lookalike.service.runtime.worker import cut_in_turns
from lookalike.service.settings import Settings
from lookalike.service.text.tower import Tower

MARGIN = 0.1
"""Of a box's side, on each side."""
ENOUGH_PIXELS = 8_000_000


class Crops(ABC):
    def __init__(self, settings: Settings, cache: SizedCache) -> None:
        self._max_pixels, self._cache = settings.max_image_pixels, cache

    def describe(self, image: EncodedImage, boxes_N4: np.ndarray) -> np.ndarray:
        """[N, V], of unit length. There must be a box."""
        keys = [(self, image.sha256, box_4.tobytes()) for box_4 in boxes_N4]
        rows = [self._cache.get(key) for key in keys]
        missing = [index for index, row in enumerate(rows) if row is None]
        decode = partial(
            decode_aside, image.file, self._max_pixels, partial(image.read, self._max_pixels, ENOUGH_PIXELS)
        )
        described = cut_in_turns(math.prod(image.pyramid.file_wh), decode, boxes_N4[missing], self._describe)
        for index, description_V in zip(missing, described, strict=True):
            rows[index] = description_V
            self._cache.keep(keys[index], description_V)
        return np.array(rows)

    @abstractmethod
    def _describe(self, pixels: Image.Image, box_4: np.ndarray) -> np.ndarray: ...


class CropDescriber(Crops):
    """By DINOv2, to compare boxes with each other."""

    def __init__(self, settings: Settings, cache: SizedCache) -> None:
        super().__init__(settings, cache)
        self._engine = CropEngine(settings)
        self.fingerprint = self._engine.fingerprint

    def _describe(self, pixels: Image.Image, box_4: np.ndarray) -> np.ndarray:
        sides_2 = box_4[2:] - box_4[:2]
        return self._engine.describe(_cut(pixels, box_4 + MARGIN * np.concatenate([-sides_2, sides_2]), CROP_PIXELS))


class TowerCrops(Crops):
    """By the vision-language tower, to compare boxes with words."""

    def __init__(self, settings: Settings, cache: SizedCache, tower: Tower, widening: float = math.inf) -> None:
        """A box's shorter side is multiplied by at most `widening` to make a square, and stretched for the rest."""
        super().__init__(settings, cache)
        self._tower, self._widening = tower, widening

    def describe(self, image: EncodedImage, boxes_N4: np.ndarray) -> np.ndarray:
        self._tower.engine()  # any wait comes before the pixels are held
        return super().describe(image, boxes_N4)

    def _describe(self, pixels: Image.Image, box_4: np.ndarray) -> np.ndarray:
        centre_2, sides_2 = (box_4[:2] + box_4[2:]) / 2, (box_4[2:] - box_4[:2]) * pixels.size
        reach_2 = (0.5 + MARGIN) * np.fmin(self._widening * sides_2, sides_2.max()) / pixels.size
        return self._tower.engine().see(_cut(pixels, np.concatenate([centre_2 - reach_2, centre_2 + reach_2]), PIXELS))


def _cut(pixels: Image.Image, window_4: np.ndarray, side: int) -> np.ndarray:
    window = tuple(window_4.clip(0, 1) * (pixels.size * 2))
    return np.asarray(pixels.resize((side, side), Image.Resampling.BICUBIC, window, reducing_gap=3))
