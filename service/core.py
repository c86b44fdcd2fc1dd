"""The service layer. REST and gRPC only translate for it."""

from functools import partial

from lookalike.service.classes import ClassList
from lookalike.service.detector import Detector
from lookalike.service.errors import InvalidRequest, quoted
from lookalike.service.messages import DetectRequest, DetectResponse
from lookalike.service.prompt_sets import PromptSets
from lookalike.service.settings import Settings
from lookalike.service.store.sqlite import SqliteStore
from lookalike.service.worker import Worker


class Service:
    def __init__(self, settings: Settings) -> None:
        """Slow on the first start, which downloads and prepares the model."""
        store = SqliteStore(settings.data_dir / "prompt-sets.sqlite3")
        self.detector = Detector(settings)
        self._worker = Worker(settings.max_queued_requests)
        self.prompt_sets = PromptSets(store, self.detector, self._worker)

    async def detect(self, request: DetectRequest) -> DetectResponse:
        with self._worker.admit():
            version, stored = None, ClassList.of([], [])
            if request.prompt_set is not None:
                version, stored = await self.prompt_sets.load(request.prompt_set)
                if not stored.positives and all(example.negative for example in request.examples or []):
                    raise InvalidRequest(
                        f"prompt_set: {quoted(request.prompt_set)} has no positive example to look for"
                    )
            response = await self._worker.run(partial(self.detector.detect, request, stored))
            return response.model_copy(update={"prompt_set_version": version})
