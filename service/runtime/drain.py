"""The time that requests in progress get once the service is told to stop. Used on the event loop only."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lookalike.service.schema.errors import ShuttingDown

LAST_ANSWERS_S = 3
"""After the deadline, connections stay open this long, so that the requests that were cut off get their error."""


class Drain:
    def __init__(self, drain_s: int) -> None:
        self.started = asyncio.Event()
        self.close_after_s = drain_s + LAST_ANSWERS_S
        self._drain_s = drain_s
        self._deadline: float | None = None
        self._requests: set[asyncio.Timeout] = set()

    def start(self) -> None:
        self.started.set()
        self._deadline = asyncio.get_running_loop().time() + self._drain_s
        for request in self._requests:
            request.reschedule(self._deadline)

    @asynccontextmanager
    async def until_deadline(self) -> AsyncIterator[None]:
        """Cancels the body at the deadline, with an error that tells the caller to go elsewhere."""
        request = asyncio.timeout_at(self._deadline)
        self._requests.add(request)
        try:
            async with request:
                yield
        except TimeoutError:
            if not request.expired():
                raise
            raise ShuttingDown(
                f"the service is stopping, and the request did not finish within --drain-s, {self._drain_s} s"
            ) from None
        finally:
            self._requests.remove(request)
