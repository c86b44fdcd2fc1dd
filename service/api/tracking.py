"""The tracks of one frame stream."""

from typing import Any, NamedTuple

from lookalike.models.images.decoding import read_picture
from lookalike.service.core import Service
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.schema.doings import label_of, labels_asked
from lookalike.service.schema.messages import DetectRequest, InteractionRequest, Message
from lookalike.service.schema.operations import Fields
from lookalike.service.tracking.appearance import THUMBNAIL_SIDE, thumbnail
from lookalike.service.tracking.candidates import Candidates, CandidateSearch
from lookalike.service.tracking.messages import Tracked, TrackOptions
from lookalike.service.tracking.scene import PERSON, Doings, Scene
from lookalike.service.tracking.thresholds import Thresholds


class _Answer(NamedTuple):
    reply: Message
    candidates: Candidates
    doings: Doings | None
    labels: list[str]


class StreamTracks:
    """Takes one frame at a time. One that fails leaves the tracks as they were."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._scene: Scene | None = None
        self._known: dict[tuple[Any, ...], Thresholds] = {}
        """Those of the last request, by the fields that they depend on."""

    async def follow(self, request: DetectRequest | InteractionRequest, options: TrackOptions, time_s: float) -> Fields:
        """The fields of the frame's result. Other options than the last start everything again."""
        reply, (found, thresholds), doings, labels = await self._ask(request)
        scene = self._scene if self._scene and self._scene.options == options else Scene(options)

        def update() -> Tracked:
            file, limit = request.image, self._service.settings.max_image_pixels
            pixels_HW3 = decode_aside(
                file, limit, lambda: thumbnail(read_picture(file, limit, THUMBNAIL_SIDE**2).pixels)
            )
            return scene.update(time_s, found, thresholds, pixels_HW3, doings, labels)

        tracked, self._scene = await self._service.run(update), scene
        result = {"response": tracked.added_to(reply.model_dump()), "events": tracked.events, "totals": tracked.totals}
        return result if doings is None else result | {"people": tracked.detections}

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
        key = request.threshold, request.prompt_set, frozenset(request.own_labels())
        search = CandidateSearch(self._known.get(key), request.max_detections)
        while not search.found:
            search.take(await self._service.detect(request.model_copy(update=search.changes)))
        self._known = {key: search.found.thresholds}
        return search.found
