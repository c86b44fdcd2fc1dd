"""Masks for boxes, by a model that is fetched when a request first needs it. Not thread-safe."""

import hashlib
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from lookalike.models.images.decoding import read_picture
from lookalike.models.towers.sam_sizes import PIXELS
from lookalike.service.backends.sam import SamEngine, SamFeatures, sam_folder
from lookalike.service.detection.geometry import to_fractions, to_pixels
from lookalike.service.detection.images import FIRST_FRAME_ONLY
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.on_demand import OnDemand
from lookalike.service.runtime.sized_cache import SizedCache
from lookalike.service.runtime.worker import cut_in_turns
from lookalike.service.schema.errors import InvalidRequest, TooLarge
from lookalike.service.schema.messages import (
    MAX_MASKED_PIXELS,
    MAX_MASKS,
    DetectResponse,
    Segment,
    SegmentRequest,
    SegmentResponse,
)
from lookalike.service.segmentation.decoding import decode
from lookalike.service.segmentation.views import View, reach_of, view_of
from lookalike.service.settings import Settings


class Photo(NamedTuple):
    width: int
    height: int
    has_more_frames: bool
    nbytes: int = 0


class Segmenter:
    def __init__(self, settings: Settings, *, waits: bool = True) -> None:
        """Unless it `waits`, it raises `ModelLoading` while the model is being fetched."""
        self.engine = OnDemand(
            "the model for masks", partial(SamEngine, settings), partial(sam_folder, settings), waits
        )
        self._cache, self._max_pixels = SizedCache(settings.feature_cache_bytes), settings.max_image_pixels

    def segment(self, request: SegmentRequest) -> SegmentResponse:
        sha256 = hashlib.sha256(request.image).hexdigest()
        width, height, has_more_frames, _ = self._cache.get_or_make(sha256, partial(self._measure, request.image))
        try:
            boxes = to_pixels(to_fractions(request.boxes, width, height, "boxes"), width, height)
        except InvalidRequest as error:
            raise InvalidRequest(error.reason, error.field and error.field.removesuffix(".box")) from None
        return SegmentResponse(
            width=width,
            height=height,
            segments=self._segments(request.image, sha256, np.array([width, height]), boxes, "boxes"),
            warnings=[FIRST_FRAME_ONLY] * has_more_frames,
        )

    def with_masks(self, file: bytes, reply: DetectResponse) -> DetectResponse:
        boxes, size_2 = [each.box for each in reply.detections], np.array([reply.width, reply.height])
        segments = self._segments(file, hashlib.sha256(file).hexdigest(), size_2, boxes, "masks")
        pairs = zip(reply.detections, segments, strict=True)
        return reply.model_copy(update={"detections": [each.model_copy(update=dict(own)) for each, own in pairs]})

    def _segments(
        self, file: bytes, sha256: str, size_2: np.ndarray, boxes: Sequence[Sequence[float]], field: str
    ) -> list[Segment]:
        from lookalike.service.segmentation.shapes import to_segment  # slow to import, and only masks need it

        boxes_B4 = np.reshape(boxes, (-1, 4))
        _check_amount(boxes_B4, field)
        reaches_B4 = np.array([reach_of(box_4, size_2) for box_4 in boxes_B4])
        rows_of, segments = defaultdict(list), {}
        for row, reach_4 in enumerate(reaches_B4):
            rows_of[view_of(reach_4, size_2)].append(row)
        with closing(self._features(file, sha256, size_2, rows_of)) as views:
            for view, features in views:
                rows, origin_4 = rows_of[view], np.tile(view[:2], 2)
                extent_4 = np.tile(view[2:], 2) - origin_4
                in_view = ((each[rows] - origin_4) / extent_4 for each in (boxes_B4, reaches_B4))
                for index, logits in decode(self.engine.get(), features, *in_view):
                    row, logits = rows[index], logits._replace(window_4=origin_4 + logits.window_4 * extent_4)
                    segments[row] = to_segment(logits, boxes_B4[row], reaches_B4[row], size_2)
        return [segments[row] for row in range(len(boxes))]

    def _features(
        self, file: bytes, sha256: str, size_2: np.ndarray, views: Iterable[View]
    ) -> Generator[tuple[View, SamFeatures]]:
        """Cached ones come first, or a request that outgrows the cache would never hit it."""
        missing = []
        for view in views:
            engine, features = self.engine.get(), self._cache.get((sha256, view))
            count_lookup("mask_features", hit=features is not None)
            if features is None:
                missing.append(view)
            else:
                yield view, features

        def cut(pixels: Image.Image, view: View) -> tuple[View, SamFeatures]:
            square = pixels.resize((PIXELS, PIXELS), Image.Resampling.BILINEAR, view)
            self._cache.keep((sha256, view), features := engine.encode(np.asarray(square)))
            return view, features

        read = partial(decode_aside, file, self._max_pixels, lambda: read_picture(file, self._max_pixels).pixels)
        yield from cut_in_turns(int(size_2.prod()), read, missing, cut)

    def _measure(self, file: bytes) -> Photo:
        try:
            return decode_aside(file, self._max_pixels, lambda: Photo(*read_picture(file, self._max_pixels, 1)[1:]))
        except InvalidRequest as error:
            raise type(error)(error.reason, "image") from error


def _check_amount(boxes_B4: np.ndarray, field: str) -> None:
    advice = "raise `threshold` or lower `max_detections`" if field == "masks" else "send fewer at a time"
    if len(boxes_B4) > MAX_MASKS:
        raise TooLarge(f"there are {len(boxes_B4):,} boxes; the limit is {MAX_MASKS:,}, so {advice}", field)
    if (pixels := (boxes_B4[:, 2:] - boxes_B4[:, :2]).prod(1).sum()) > MAX_MASKED_PIXELS:
        raise TooLarge(f"the boxes hold {pixels:,.0f} pixels; the limit is {MAX_MASKED_PIXELS:,}, so {advice}", field)
