"""The service layer. REST and gRPC only translate for it."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version

from PIL import Image
from threadpoolctl import threadpool_limits

from lookalike.quoting import quoted
from lookalike.service.detection import pipeline
from lookalike.service.detection.detector import Detector
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.prompt_sets.library import NO_SET, LoadedSet, PromptSets
from lookalike.service.prompt_sets.store.records import Store
from lookalike.service.prompt_sets.store.sqlite import SqliteStore
from lookalike.service.runtime import metrics
from lookalike.service.runtime.admission import Budget
from lookalike.service.runtime.cpus import cpu_limit
from lookalike.service.runtime.drain import Drain
from lookalike.service.runtime.worker import Worker
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import (
    Click,
    DetectRequest,
    DetectResponse,
    Example,
    InteractionRequest,
    InteractionResponse,
    ModelInfo,
    SegmentRequest,
    SegmentResponse,
    check_distinct_labels,
)
from lookalike.service.schema.new_labels import check_new_labels
from lookalike.service.segmentation.segmenter import Segmenter
from lookalike.service.settings import Settings

INTERACTIONS_INSTEAD = "; ask for its interactions instead, which `label` and `watch` do with --interactions"


class Service:
    def __init__(self, settings: Settings, *, waits: bool = True) -> None:
        """Slow on the first start, which downloads and prepares the model. `waits` is as in `OnDemand`."""
        self.settings = settings = settings.model_copy(update={"threads": settings.threads or cpu_limit()})
        threadpool_limits(1)  # NumPy's products are small, and its idle threads would spin while the network runs
        self.queue = Budget("queued_requests", settings.max_queued_requests)
        self.buffers = Budget("buffered_bytes", max(settings.max_buffered_bytes, settings.max_request_bytes))
        self.streams = Budget("streams", settings.max_streams)
        self.drain = Drain(settings.drain_s)

        store = _open_store(settings)
        self.detector = Detector(settings, waits=waits)
        self.recogniser = Recogniser(settings, self.detector)
        self.segmenter = Segmenter(settings, waits=waits)
        self.detector.words.prepare()
        self._worker = Worker(settings.max_queued_requests)
        self.prompt_sets = PromptSets(
            store, self.detector, self.recogniser, self._worker, self.queue, settings.max_request_bytes
        )
        self._warm_up()
        self.model = model = ModelInfo(
            name=self.detector.name,
            fingerprint=self.detector.fingerprint,
            threshold=self.detector.default_threshold,
            interaction_threshold=self.recogniser.default_threshold,
            version=version("lookalike"),
        )
        metrics.MODEL.info(
            model.model_dump(exclude={"threshold", "interaction_threshold"}) | {"precision": settings.precision}
        )

    async def detect(self, request: DetectRequest) -> DetectResponse:
        with self.queue.hold():
            stored = await self._load(request.prompt_set, request.marks(), request.classes or [])
            if stored.classes.finds_nothing and not request.own_labels():
                held = request.prompt_set and await self.prompt_sets.get_prompt_set(request.prompt_set)
                advice = INTERACTIONS_INSTEAD if held and held.interactions else ""
                raise InvalidRequest(
                    f"{quoted(request.prompt_set)} has no positive example to look for{advice}", "prompt_set"
                )
            reply = await self._worker.run(partial(self._detect, request, stored))
            metrics.count_detections(request.prompt_set, reply, self.detector.default_threshold)
            return reply.model_copy(update={"prompt_set_version": stored.version})

    async def detect_interactions(self, request: InteractionRequest) -> InteractionResponse:
        with self.queue.hold():
            stored = await self._load(request.prompt_set, request.examples or [], [], with_interactions=True)
            work = partial(self.recogniser.recognise, request, stored.classes, stored.taught)
            thresholds = dict(stored.taught_thresholds) if request.threshold is None else {}
            reply = await self._worker.run(work)
            return reply.model_copy(update={"prompt_set_version": stored.version, "thresholds": thresholds})

    async def segment(self, request: SegmentRequest) -> SegmentResponse:
        return await self.run(partial(self.segmenter.segment, request))

    async def get_model(self) -> ModelInfo:
        return self.model

    async def run[T](self, work: Callable[[], T]) -> T:
        """Any other blocking job, in its turn among the requests."""
        with self.queue.hold():
            return await self._worker.run(work)

    async def _load(
        self,
        name: str | None,
        marks: Sequence[Example | Click],
        names: Sequence[str],
        *,
        with_interactions: bool = False,
    ) -> LoadedSet:
        """The request's prompt set, whose labels must not be near twins of the request's own."""
        stored = NO_SET if name is None else await self.prompt_sets.load(name, with_interactions=with_interactions)
        if marks or names:
            check_distinct_labels([*stored.classes.labels, *(mark.label for mark in marks), *names])
            check_new_labels(marks, names, {*stored.classes.positives, *stored.classes.names})
        return stored

    def _detect(self, request: DetectRequest, stored: LoadedSet) -> DetectResponse:
        reply = pipeline.detect(self.detector, request, stored.knowledge)
        return self.segmenter.with_masks(request.image, reply) if request.masks else reply

    def _warm_up(self) -> None:
        """The first inference allocates the runtime's memory, and proves that the model runs at all."""
        file = io.BytesIO()
        Image.radial_gradient("L").resize((64, 64)).save(file, "PNG")
        request = DetectRequest(image=file.getvalue(), examples=[Example(box=[16.0, 16.0, 48.0, 48.0])])
        pipeline.detect(self.detector, request)


def _open_store(settings: Settings) -> Store:
    if settings.redis_url is None:
        return SqliteStore(settings.data_dir / "prompt-sets.sqlite3")
    from lookalike.service.prompt_sets.store.redis import RedisStore  # slow to import

    return RedisStore(settings.redis_url.get_secret_value())
