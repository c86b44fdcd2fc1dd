"""The vision-language tower, which is fetched in the background when a request first needs it."""

import logging
import threading
import time
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache
from safetensors.numpy import load_file

from lookalike.models.everyday import VECTORS_FILE
from lookalike.models.towers.siglip_sizes import WIDTH
from lookalike.service.backends.siglip import SiglipEngine, siglip_folder
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.model_cache import is_whole
from lookalike.service.runtime.worker import wait_for
from lookalike.service.schema.errors import ModelLoading, ModelUnavailable
from lookalike.service.settings import Settings

CACHED_SENTENCES = 20_000
RETRY_S = 30
"""After a failure, requests are refused for so long before the next attempt."""

log = logging.getLogger(__name__)


class Tower:
    def __init__(self, settings: Settings, *, waits: bool = True) -> None:
        """Unless it `waits`, it raises `ModelLoading` while it is being fetched."""
        self._settings, self._waits = settings, waits
        self._sentences = LRUCache[str, np.ndarray](CACHED_SENTENCES)
        self._opening: _Opening | None = None
        self.everyday = {kind: each.astype(np.float32) for kind, each in load_file(VECTORS_FILE).items()}

    def engine(self, *, patient: bool = False) -> SiglipEngine:
        """A `patient` caller waits in any case."""
        opening, is_new = self._opening, False
        if opening is None or time.monotonic() > opening.retry_at:
            self._opening = opening = _Opening(self._settings)
            is_new = True
        if patient or self._waits or opening.is_quick:
            wait_for(opening.done)
        elif is_new or not opening.done.is_set():
            raise ModelLoading("the tower for open words is being fetched and prepared, which happens once; try again")
        if opening.engine is None:
            cause = opening.error if self._waits else "the service's log has the cause"
            raise ModelUnavailable(f"a word of this request needs the tower for open words, which is missing: {cause}")
        return opening.engine

    def read(self, sentences: Sequence[str]) -> np.ndarray:
        """[N, D], of unit length."""
        vectors_ND = np.zeros((len(sentences), WIDTH), np.float32)
        for row, sentence in enumerate(sentences):
            count_lookup("sentences", hit=sentence in self._sentences)
            if (vector_D := self._sentences.get(sentence)) is None:
                vector_D = self._sentences[sentence] = self.engine().read(sentence)
            vectors_ND[row] = vector_D
        return vectors_ND


class _Opening:
    """One attempt. Its thread does not keep the process from ending."""

    def __init__(self, settings: Settings) -> None:
        self.is_quick = is_whole(siglip_folder(settings))
        self.done, self.retry_at = threading.Event(), float("inf")
        self.engine: SiglipEngine | None = None
        self.error = ""
        threading.Thread(target=self._open, args=(settings,), name="tower", daemon=True).start()

    def _open(self, settings: Settings) -> None:
        try:
            self.engine = SiglipEngine(settings)
        except Exception as error:
            self.error, self.retry_at = str(error), time.monotonic() + RETRY_S
            log.error("Requests with open words are refused: %s", error)
        finally:
            self.done.set()
