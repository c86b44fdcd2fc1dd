"""What the network has seen of an image file: the whole of it, and tiles when they are asked for. Not thread-safe."""

import hashlib
import math
from collections.abc import Generator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from PIL import Image

from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.input_size import input_pixels, input_size_wh
from lookalike.models.images.decoding import Picture, read_picture
from lookalike.models.rescoring.traits import TraitMeter
from lookalike.service.backends.engine import Engine, FeatureMaps
from lookalike.service.detection.tiles import Pyramid, Tile, whole_image
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.worker import holding_pixels
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.settings import Settings


class View(NamedTuple):
    tile: Tile
    maps: FeatureMaps
    traits: TraitMeter

    @property
    def nbytes(self) -> int:
        return self.traits.nbytes + self.maps.nbytes


class SeenImage(NamedTuple):
    file: bytes
    sha256: str
    pyramid: Pyramid
    has_more_frames: bool
    whole: View

    @property
    def width(self) -> int:
        return self.pyramid.file_wh[0]

    @property
    def height(self) -> int:
        return self.pyramid.file_wh[1]

    @property
    def warnings(self) -> list[str]:
        return ["the file has several frames or pages, and only the first was read"] * self.has_more_frames

    @property
    def maps(self) -> FeatureMaps:
        return self.whole.maps

    @property
    def nbytes(self) -> int:
        return len(self.file) + self.whole.nbytes


class Viewer:
    def __init__(self, engine: Engine, config: DetrVipConfig, settings: Settings) -> None:
        self._engine, self._config, self._max_pixels = engine, config, settings.max_image_pixels
        self._cache: LRUCache[object, SeenImage | View] = LRUCache(settings.feature_cache_bytes, lambda x: x.nbytes)

    def see(self, file: bytes, field: str = "") -> SeenImage:
        """`field` goes before the name of an image that is refused."""
        sha256 = hashlib.sha256(file).hexdigest()
        count_lookup("features", hit=sha256 in self._cache)
        if isinstance(seen := self._cache.get(sha256), SeenImage):
            return seen._replace(file=file)
        try:
            pixels, width, height, has_more_frames = decode_aside(file, self._max_pixels, partial(self._decode, file))
        except InvalidRequest as error:
            raise type(error)(error.reason, f"{field}image") from error
        pyramid = Pyramid((width, height), pixels.size, self._config.size_step)
        seen = SeenImage(b"", sha256, pyramid, has_more_frames, self._view(whole_image(pixels.size), pixels))
        self._keep(sha256, seen)
        return seen._replace(file=file)

    def views(self, seen: SeenImage, tiles: Sequence[Tile]) -> Generator[View]:
        """Of tiles of one level. Cached ones come first, or a scan that outgrows the cache would never hit it."""
        missing = []
        for tile in tiles:
            if isinstance(view := self._cache.get((seen.sha256, tile)) if tile.level else seen.whole, View):
                yield view
            else:
                missing.append(tile)
        if not missing:
            return
        size_wh = min(seen.pyramid.size_wh(missing[0].level), seen.pyramid.file_wh, key=math.prod)
        with holding_pixels(math.prod(size_wh)):
            pixels = decode_aside(seen.file, self._max_pixels, partial(self._decode_at, seen.file, size_wh))
            for tile in missing:
                window = tuple(np.multiply(tile.window, pixels.size * 2))
                view = self._view(tile, pixels.resize(tile.size_wh, Image.Resampling.BICUBIC, window))
                self._keep((seen.sha256, tile), view)
                yield view

    def _view(self, tile: Tile, pixels: Image.Image) -> View:
        return View(tile, self._engine.encode_image(np.asarray(pixels)), TraitMeter(pixels, tile.extent_2.prod()))

    def _keep(self, key: object, item: SeenImage | View) -> None:
        if item.nbytes <= self._cache.maxsize:
            self._cache[key] = item

    # The decoders run while other requests have the model, so they change nothing.

    def _decode(self, file: bytes) -> Picture:
        picture = read_picture(file, self._max_pixels, input_pixels(self._config)[1])
        size_wh = input_size_wh(picture.width, picture.height, self._config)
        return picture._replace(pixels=_resized(picture.pixels, size_wh))

    def _decode_at(self, file: bytes, size_wh: tuple[int, int]) -> Image.Image:
        return _resized(read_picture(file, self._max_pixels, math.prod(size_wh)).pixels, size_wh)


def _resized(pixels: Image.Image, size_wh: tuple[int, int]) -> Image.Image:
    return pixels if pixels.size == size_wh else pixels.resize(size_wh, Image.Resampling.BILINEAR, reducing_gap=3)
