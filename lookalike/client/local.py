"""Calls on a service in this process, which opens no port."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import ClassVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from lookalike.service.api.dispatch import CheckedRequest
from lookalike.service.core import Service
from lookalike.service.schema.messages import Message
from lookalike.service.schema.operations import Fields, Operation
from lookalike.service.settings import Settings


class LocalTransport:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._service: Service | None = None
        self._starting = asyncio.Lock()
        # Calls wait for their turn here, where a server would refuse them.
        self._places = asyncio.Semaphore(settings.max_queued_requests)

    async def send(self, operation: Operation, request: Fields) -> Fields:
        async with self._starting:
            service = self._service = self._service or await asyncio.to_thread(self._start)
        async with self._places:
            with _OneNumpyThread.held():
                checked = await asyncio.to_thread(CheckedRequest.parse, operation, request)
                reply = await checked.answer(service)
        return reply.model_dump() if isinstance(reply, Message) else reply

    async def close(self) -> None:
        self._service = None

    def _start(self) -> Service:
        with threadpool_limits():  # puts back what the service changes, since the process is the caller's
            return Service(self._settings)


class _OneNumpyThread:
    """The service's limit, for as long as any call is in progress."""

    _pools, _limit = ThreadpoolController(), ExitStack()
    _calls: ClassVar[int] = 0

    @classmethod
    @contextmanager
    def held(cls) -> Iterator[None]:
        if not cls._calls:
            cls._limit.enter_context(cls._pools.limit(limits=1, user_api="blas"))
        cls._calls += 1
        try:
            yield
        finally:
            cls._calls -= 1
            if not cls._calls:
                cls._limit.close()
