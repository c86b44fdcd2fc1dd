"""A second look at a box: its own pixels, enlarged, through a tower that sees nothing else. Not thread-safe."""

import math
from functools import partial

import numpy as np
from PIL import Image

from lookalike.export.stages import CROP_PIXELS
from lookalike.models.images.decoding import read_picture
from lookalike.service.backends.crops import CropEngine
from lookalike.service.detection.images import EncodedImage
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.runtime.sized_cache import SizedCache
from lookalike.service.runtime.worker import cut_in_turns
from lookalike.service.settings import Settings

MARGIN = 0.1
"""Of a box's side, on each side."""
ENOUGH_PIXELS = 8_000_000


class CropDescriber:
    def __init__(self, settings: Settings, cache: SizedCache) -> None:
        self._engine, self._max_pixels = CropEngine(settings), settings.max_image_pixels
        self.fingerprint = self._engine.fingerprint
        self._cache = cache

    def describe(self, image: EncodedImage, boxes_N4: np.ndarray) -> np.ndarray:
        """[N, V], of unit length. There must be a box."""
        keys = [(image.sha256, box_4.tobytes()) for box_4 in boxes_N4]
        rows = [self._cache.get(key) for key in keys]
        missing = [index for index, row in enumerate(rows) if row is None]
        decode = partial(decode_aside, image.file, self._max_pixels, partial(self._decode, image.file))
        described = cut_in_turns(math.prod(image.pyramid.file_wh), decode, boxes_N4[missing], self._describe)
        for index, description_V in zip(missing, described, strict=True):
            rows[index] = description_V
            self._cache.keep(keys[index], description_V)
        return np.array(rows)

    def _decode(self, file: bytes) -> Image.Image:
        return read_picture(file, self._max_pixels, ENOUGH_PIXELS).pixels

    def _describe(self, pixels: Image.Image, box_4: np.ndarray) -> np.ndarray:
        sides_2 = box_4[2:] - box_4[:2]
        window_4 = (box_4 + MARGIN * np.concatenate([-sides_2, sides_2])).clip(0, 1) * (pixels.size * 2)
        crop = pixels.resize((CROP_PIXELS, CROP_PIXELS), Image.Resampling.BICUBIC, tuple(window_4), reducing_gap=3)
        return self._engine.describe(np.asarray(crop))
