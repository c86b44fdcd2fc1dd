"""The tracks of one frame stream."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lookalike.models.images.decoding import read_picture
from lookalike.service.core import Service
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.schema.doings import label_of, labels_asked
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import DetectRequest, InteractionRequest, Message
from lookalike.service.schema.operations import Fields
from lookalike.service.tracking.appearance import thumbnail
from lookalike.service.tracking.candidates import Candidates, CandidateSearch
from lookalike.service.tracking.messages import TrackOptions
from lookalike.service.tracking.scene import PERSON, Doings, Scene
from lookalike.service.tracking.stillness import ENOUGH_PIXELS, Stillness
from lookalike.service.tracking.thresholds import Thresholds


class _Answer(NamedTuple):
    reply: Message
    candidates: Candidates
    doings: Doings | None
    labels: list[str]


class _Glance(NamedTuple):
    pixels_HW3: np.ndarray
    size: tuple[int, int]
    is_still: bool


class StreamTracks:
    """Takes one frame at a time. One that fails leaves the tracks as they were."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._scene: Scene | None = None
        self._known: dict[tuple[Any, ...], Thresholds] = {}
        """Those of the last request, by the fields that they depend on."""
        self._stillness = Stillness()
        self._last: tuple[object, _Answer] | None = None
        """All that the last answer depends on but for the pixels, and that answer."""

    async def follow(self, request: DetectRequest | InteractionRequest, options: TrackOptions, time_s: float) -> Fields:
        """The fields of the frame's result. Other options than the last start everything again."""
        last, self._last = self._last, None  # for good, if this frame fails
        glance = await self._service.run(partial(self._glance, request.image, time_s))
        question = request.model_copy(update={"image": b""}), glance.size, await self._set_version(request)
        skips = glance.is_still and options.still_frames == "skip"
        answer = last[1] if last and skips and last[0] == question else await self._ask(request)
        self._last = question, answer

        reply, (found, thresholds), doings, labels = answer
        scene = self._scene if self._scene and self._scene.options == options else Scene(options)
        update = partial(scene.update, time_s, found, thresholds, glance.pixels_HW3, doings, labels)
        tracked, self._scene = await self._service.run(update), scene
        result = {"response": tracked.added_to(reply.model_dump()), "events": tracked.events, "totals": tracked.totals}
        return result if doings is None else result | {"people": tracked.detections}

    def _glance(self, file: bytes, time_s: float) -> _Glance:
        def decode() -> _Glance:
            image, width, height, _ = read_picture(file, limit, ENOUGH_PIXELS)
            return _Glance(thumbnail(image), (width, height), self._stillness.is_still(image, time_s))

        limit = self._service.settings.max_image_pixels
        try:
            return decode_aside(file, limit, decode)
        except InvalidRequest as error:
            raise type(error)(error.reason, "image") from error

    async def _set_version(self, request: DetectRequest | InteractionRequest) -> int | None:
        return (await self._service.prompt_sets.load(request.prompt_set)).version if request.prompt_set else None

    async def _ask(self, request: DetectRequest | InteractionRequest) -> _Answer:
        if isinstance(request, DetectRequest):
            objects = await self._candidates(request)
            return _Answer(objects.reply, objects, None, list(objects.reply.counts))
        reply = await self._service.detect_interactions(request)
        people = await self._candidates(DetectRequest(image=request.image, classes=[PERSON]))
        answered = [query for query in request.queries or [] if query not in reply.skipped_queries]
        doings = [(label_of(each), each) for each in reply.interactions]
        return _Answer(reply, people, doings, labels_asked(answered, request.actions or []))

    async def _candidates(self, request: DetectRequest) -> Candidates:
        key = request.threshold, request.prompt_set, frozenset(request.own_labels()), *(request.classes or [])
        search = CandidateSearch(self._known.get(key), request.max_detections, request.classes)
        while not search.found:
            search.take(await self._service.detect(request.model_copy(update=search.changes)))
        self._known = {key: search.found.thresholds}
        return search.found
