"""What a transport has to do."""

from typing import Protocol

from lookalike.service.schema.operations import Fields, Operation


class Transport(Protocol):
    async def send(self, operation: Operation, request: Fields) -> Fields:
        """One attempt. A transport to a server raises `Failure`."""

    async def close(self) -> None: ...
