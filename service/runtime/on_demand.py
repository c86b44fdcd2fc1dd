"""A model that only some requests need, which is fetched in the background when one first does."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from lookalike.models.towers.source import on_download
from lookalike.service.runtime.model_cache import is_whole
from lookalike.service.runtime.worker import wait_for
from lookalike.service.schema.errors import ModelLoading, ModelUnavailable

RETRY_S = 30
"""After a failure, requests are refused for so long before the next attempt."""
LOG_EVERY_S = 10

log = logging.getLogger(__name__)


class OnDemand[Engine]:
    def __init__(self, name: str, open_engine: Callable[[], Engine], folder: Callable[[], Path], waits: bool) -> None:
        """`folder` is where it is kept once prepared. Unless it `waits`, `get` raises `ModelLoading` until then."""
        self._name, self._open_engine, self._folder, self._waits = name, open_engine, folder, waits
        self._opening: _Opening[Engine] | None = None

    def get(self, *, patient: bool = False) -> Engine:
        """A `patient` caller waits in any case."""
        opening, is_new = self._opening, False
        if opening is None or time.monotonic() > opening.retry_at:
            self._opening = opening = _Opening(self._name, self._open_engine, is_whole(self._folder()))
            is_new = True
        if patient or self._waits or opening.is_quick:
            wait_for(opening.done)
        elif is_new or not opening.done.is_set():
            raise ModelLoading(
                f"{self._name} is being fetched and prepared, which happens once ({opening.stage}); try again"
            )
        if opening.engine is None:
            cause = opening.error if self._waits else "the service's log has the cause"
            raise ModelUnavailable(f"this request needs {self._name}, which is missing: {cause}")
        return opening.engine


class _Opening[Engine]:
    """One attempt. Its thread does not keep the process from ending."""

    def __init__(self, name: str, open_engine: Callable[[], Engine], is_quick: bool) -> None:
        self.is_quick, self.done, self.retry_at = is_quick, threading.Event(), float("inf")
        self.engine: Engine | None = None
        self.error, self.stage = "", "getting ready"
        self._name, self._logged_at = name, time.monotonic()
        threading.Thread(target=self._open, args=(open_engine,), name="on-demand", daemon=True).start()

    def _open(self, open_engine: Callable[[], Engine]) -> None:
        on_download.set(self._note)
        try:
            self.engine = open_engine()
            if not self.is_quick:
                log.info("Ready: %s", self._name)
        except Exception as error:
            self.error, self.retry_at = str(error), time.monotonic() + RETRY_S
            log.error("Requests that need %s are refused: %s", self._name, error)
        finally:
            self.done.set()

    def _note(self, done: int, size: int) -> None:
        self.stage = f"{done / 1e6:.0f} of {size / 1e6:.0f} MB" if done < size else "fetched, and being prepared"
        if time.monotonic() >= self._logged_at + LOG_EVERY_S:
            self._logged_at = time.monotonic()
            log.info("Fetching %s: %s", self._name, self.stage)
