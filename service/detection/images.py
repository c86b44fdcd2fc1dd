"""Encode the image: the whole of it, and tiles when they are asked for. Not thread-safe."""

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
from lookalike.service.detection.config import Tiling
from lookalike.service.detection.tiles import Pyramid, Tile, whole_image
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.worker import cut_in_turns
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.settings import Settings

FIRST_FRAME_ONLY = "the file has several frames or pages, and only the first was read"


class TileFeatures(NamedTuple):
    tile: Tile
    maps: FeatureMaps
    traits: TraitMeter

    @property
    def nbytes(self) -> int:
        return self.traits.nbytes + self.maps.nbytes


class EncodedImage(NamedTuple):
    file: bytes
    sha256: str
    pyramid: Pyramid
    has_more_frames: bool
    whole: TileFeatures
    is_stretched: bool = False
    is_transposed: bool = False
    """Then `sha256` is changed too, and sizes and boxes are those of the transposed picture."""

    @property
    def width(self) -> int:
        return self.pyramid.file_wh[0]

    @property
    def height(self) -> int:
        return self.pyramid.file_wh[1]

    @property
    def warnings(self) -> list[str]:
        return [FIRST_FRAME_ONLY] * self.has_more_frames

    @property
    def maps(self) -> FeatureMaps:
        return self.whole.maps

    @property
    def nbytes(self) -> int:
        return len(self.file) + self.whole.nbytes

    def read(self, max_pixels: int, enough_pixels: int) -> Image.Image:
        pixels = read_picture(self.file, max_pixels, enough_pixels).pixels
        return pixels.transpose(Image.Transpose.TRANSPOSE) if self.is_transposed else pixels


class ImageEncoder:
    def __init__(self, engine: Engine, config: DetrVipConfig, tiling: Tiling, settings: Settings) -> None:
        self._engine, self._config, self._max_pixels = engine, config, settings.max_image_pixels
        self._tiling = tiling
        self._cache: LRUCache[object, EncodedImage | TileFeatures] = LRUCache(
            settings.feature_cache_bytes, lambda x: x.nbytes
        )

    def encode(self, file: bytes, field: str = "") -> EncodedImage:
        """`field` goes before the name of an image that is refused."""
        sha256 = hashlib.sha256(file).hexdigest()
        count_lookup("features", hit=sha256 in self._cache)
        if isinstance(image := self._cache.get(sha256), EncodedImage):
            return image._replace(file=file)
        try:
            pixels, width, height, has_more_frames = decode_aside(file, self._max_pixels, partial(self._decode, file))
        except InvalidRequest as error:
            raise type(error)(error.reason, f"{field}image") from error
        pyramid = Pyramid((width, height), pixels.size, self._config.size_step, self._tiling)
        image = EncodedImage(b"", sha256, pyramid, has_more_frames, self.encode_pixels(pixels))
        self._keep(sha256, image)
        return image._replace(file=file)

    def encode_pixels(self, pixels: Image.Image) -> TileFeatures:
        """Not cached. The sides must be multiples of the network's step."""
        return self._encode_tile(whole_image(pixels.size), pixels)

    def stretched(self, image: EncodedImage, stretch: float) -> EncodedImage:
        """With its width multiplied by `stretch`, against its height."""
        tile = whole_image(input_size_wh(max(round(image.width * stretch), 1), image.height, self._config))
        if not isinstance(whole := self._cache.get((image.sha256, tile)), TileFeatures):
            whole = self._cut(image, self.pixels(image, tile.size_wh), tile)
        return image._replace(pyramid=image.pyramid._replace(base_wh=tile.size_wh), whole=whole, is_stretched=True)

    def transposed(self, image: EncodedImage, stretch: float) -> EncodedImage:
        """With x and y swapped, and then stretched."""
        pyramid = image.pyramid._replace(file_wh=image.pyramid.file_wh[::-1])
        return self.stretched(image._replace(sha256=f"{image.sha256}T", pyramid=pyramid, is_transposed=True), stretch)

    def pixels(self, image: EncodedImage, size_wh: tuple[int, int]) -> Image.Image:
        return decode_aside(image.file, self._max_pixels, partial(self._decode_at, image, size_wh))

    def tiles(self, image: EncodedImage, tiles: Sequence[Tile]) -> Generator[TileFeatures]:
        """Of tiles of one level. Cached ones come first, or a scan that outgrows the cache would never hit it."""
        missing = []
        for tile in tiles:
            if isinstance(
                features := self._cache.get((image.sha256, tile)) if tile.level else image.whole, TileFeatures
            ):
                yield features
            else:
                missing.append(tile)
        if not missing:
            return
        size_wh = min(image.pyramid.size_wh(missing[0].level), image.pyramid.file_wh, key=math.prod)
        yield from cut_in_turns(
            math.prod(size_wh), partial(self.pixels, image, size_wh), missing, partial(self._cut, image)
        )

    def _cut(self, image: EncodedImage, pixels: Image.Image, tile: Tile) -> TileFeatures:
        window = tuple(np.multiply(tile.window, pixels.size * 2))
        features = self._encode_tile(tile, pixels.resize(tile.size_wh, Image.Resampling.BICUBIC, window))
        self._keep((image.sha256, tile), features)
        return features

    def _encode_tile(self, tile: Tile, pixels: Image.Image) -> TileFeatures:
        return TileFeatures(
            tile, self._engine.encode_image(np.asarray(pixels)), TraitMeter(pixels, tile.extent_2.prod())
        )

    def _keep(self, key: object, item: EncodedImage | TileFeatures) -> None:
        if item.nbytes <= self._cache.maxsize:
            self._cache[key] = item

    # The decoders run while other requests have the model, so they change nothing.

    def _decode(self, file: bytes) -> Picture:
        picture = read_picture(file, self._max_pixels, input_pixels(self._config)[1])
        size_wh = input_size_wh(picture.width, picture.height, self._config)
        return picture._replace(pixels=_resized(picture.pixels, size_wh))

    def _decode_at(self, image: EncodedImage, size_wh: tuple[int, int]) -> Image.Image:
        scale = max(size_wh[0] / image.width, size_wh[1] / image.height)
        enough = round(scale**2 * image.width * image.height)
        return _resized(image.read(self._max_pixels, enough), size_wh)


def _resized(pixels: Image.Image, size_wh: tuple[int, int]) -> Image.Image:
    return pixels if pixels.size == size_wh else pixels.resize(size_wh, Image.Resampling.BILINEAR, reducing_gap=3)
