"""The service layer. REST and gRPC only translate for it."""

import asyncio
import io
from functools import partial
from importlib.metadata import version

from PIL import Image
from threadpoolctl import threadpool_limits

from lookalike.service import metrics
from lookalike.service.admission import Budget
from lookalike.service.classes import ClassList
from lookalike.service.cpus import cpu_limit
from lookalike.service.detector import Detector
from lookalike.service.errors import InvalidRequest, quoted
from lookalike.service.messages import DetectRequest, DetectResponse, Example, check_distinct_labels
from lookalike.service.prompt_sets import PromptSets
from lookalike.service.settings import Settings
from lookalike.service.store.records import Store
from lookalike.service.store.sqlite import SqliteStore
from lookalike.service.worker import Worker


class Service:
    def __init__(self, settings: Settings) -> None:
        """Slow on the first start, which downloads and prepares the model."""
        self.settings = settings = settings.model_copy(update={"threads": settings.threads or cpu_limit()})
        threadpool_limits(1)  # NumPy's products are small, and its idle threads would spin while the network runs
        self.queue = Budget("queued_requests", settings.max_queued_requests)
        self.buffers = Budget("buffered_bytes", max(settings.max_buffered_bytes, settings.max_request_bytes))
        self.streams = Budget("streams", settings.max_streams)
        self.draining = asyncio.Event()

        store = _open_store(settings)
        self.detector = Detector(settings)
        self._worker = Worker(settings.max_queued_requests)
        self.prompt_sets = PromptSets(store, self.detector, self._worker, self.queue)
        self._warm_up()
        metrics.MODEL.info(
            {
                "name": self.detector.name,
                "fingerprint": self.detector.fingerprint,
                "precision": settings.precision,
                "version": version("lookalike"),
            }
        )

    async def detect(self, request: DetectRequest) -> DetectResponse:
        with self.queue.hold():
            set_version, stored = None, ClassList.of([], [])
            if request.prompt_set is not None:
                set_version, stored = await self.prompt_sets.load(request.prompt_set)
                if not stored.positives and all(example.negative for example in request.examples or []):
                    raise InvalidRequest(
                        f"prompt_set: {quoted(request.prompt_set)} has no positive example to look for"
                    )
            labels = [example.label for example in request.examples or []]
            check_distinct_labels([*stored.positives, *stored.negatives, *labels] if labels else [])
            response = await self._worker.run(partial(self.detector.detect, request, stored))
            return response.model_copy(update={"prompt_set_version": set_version})

    def _warm_up(self) -> None:
        """The first inference allocates the runtime's memory, and proves that the model runs at all."""
        file = io.BytesIO()
        Image.radial_gradient("L").resize((64, 64)).save(file, "PNG")
        request = DetectRequest(image=file.getvalue(), examples=[Example(box=[16.0, 16.0, 48.0, 48.0])])
        self.detector.detect(request, ClassList.of([], []))


def _open_store(settings: Settings) -> Store:
    if settings.redis_url is None:
        return SqliteStore(settings.data_dir / "prompt-sets.sqlite3")
    from lookalike.service.store.redis import RedisStore  # slow to import

    return RedisStore(settings.redis_url.get_secret_value())
