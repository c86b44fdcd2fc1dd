"""Runs the model's work off the event loop, one job at a time, behind a bounded queue."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from lookalike.service.errors import Overloaded

T = TypeVar("T")


class Worker:
    """One thread is enough: a single inference already uses every core."""

    def __init__(self, max_requests: int) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="inference")
        self._max_requests, self._requests = max_requests, 0

    @contextmanager
    def admit(self) -> Iterator[None]:
        """Hold a place for one request, which may then `run` any number of jobs."""
        if self._requests >= self._max_requests:
            raise Overloaded(f"{self._requests} requests are already waiting, which is the limit; try again shortly")
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1

    async def run(self, job: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(job))
