"""One write to a prompt set, in as many requests as its images take."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

from lookalike.client.batches import Batch
from lookalike.service.schema import operations
from lookalike.service.schema.errors import InvalidRequest, ServiceError
from lookalike.service.schema.messages import ExampleImages, PromptSet
from lookalike.service.schema.operations import Fields, Operation

CLEAN_UP_S = 5


class SetWriter:
    def __init__(
        self, send: Callable[..., Awaitable[Fields]], name: str, batches: Iterator[Batch], of_set: Fields
    ) -> None:
        """`of_set` has the classes and thresholds. They go with the last batch, when every label is in place."""
        self._send, self._name, self._batches, self._of_set = send, name, batches, of_set
        self._warnings: list[str] = []

    async def put(self, create_only: bool, if_version: int | None) -> PromptSet:
        """Several batches go into a draft, so that the old set stays whole until the new one is."""
        batch, conditions = await self._next(), {"create_only": create_only, "if_version": if_version}
        if batch.is_last:
            return self._result(await self._write(operations.PUT_PROMPT_SET, batch, **conditions))
        draft = (await self._send(operations.CREATE_DRAFT, name=self._name, **conditions))["id"]
        try:
            await self._write(operations.ADD_TO_DRAFT, batch, draft=draft)
            while not batch.is_last:
                await self._write(operations.ADD_TO_DRAFT, batch := await self._next(), draft=draft)
            return self._result(await self._send(operations.COMMIT_DRAFT, name=self._name, draft=draft, **conditions))
        except BaseException:
            with suppress(ServiceError, TimeoutError):  # then it expires, and the first error is the one to report
                async with asyncio.timeout(CLEAN_UP_S):
                    await self._send(operations.DELETE_DRAFT, name=self._name, draft=draft)
            raise

    async def add(self, if_version: int | None) -> PromptSet:
        batch = await self._next()
        reply = await self._write(operations.ADD_EXAMPLES, batch, if_version=if_version)
        try:
            while not batch.is_last:
                batch = await self._next()
                reply = await self._write(operations.ADD_EXAMPLES, batch, if_version=if_version and reply["version"])
        except Exception as error:
            error.add_note("Some of the images were added before this. Adding them again stores nothing twice.")
            raise
        return self._result(reply)

    async def _next(self) -> Batch:
        return await asyncio.to_thread(next, self._batches)  # it reads files and encodes pixels

    async def _write(self, operation: Operation, batch: Batch, **target: Any) -> Fields:
        fields = {"images": batch.images} | (self._of_set if batch.is_last else {})
        try:
            body = await asyncio.to_thread(lambda: ExampleImages.parse(fields).model_dump())
            reply = await self._send(operation, name=self._name, **target, **body)
        except InvalidRequest as error:
            error.field = error.field and batch.renumbered(error.field)
            raise
        self._warnings += map(batch.renumbered, reply.get("warnings", []))
        return reply

    def _result(self, reply: Fields) -> PromptSet:
        return PromptSet.model_validate(reply | {"warnings": self._warnings}, extra="ignore")
