"""From an operation to the method of the service layer that answers it."""

from typing import NamedTuple, Self

from lookalike.service.core import Service
from lookalike.service.schema.messages import Message, Target
from lookalike.service.schema.operations import SETS, Fields, Operation
from lookalike.service.schema.set_file import SetFile, read_set_file


class CheckedRequest(NamedTuple):
    operation: Operation
    target: Target
    body: Message | None

    @classmethod
    def parse(cls, operation: Operation, fields: Fields) -> Self:
        """From one flat message, as gRPC has it. Slow for a large one, so call it off the event loop."""
        target, kind = operation.target(fields), operation.body
        if kind is SetFile:
            return cls(operation, target, read_set_file(fields["file"]))
        rest = {name: value for name, value in fields.items() if name not in Target.model_fields}
        return cls(operation, target, kind.parse(rest) if kind else None)

    async def answer(self, service: Service) -> Message | Fields:
        """The method takes the path's fields and the body in order, and the conditions by name."""
        operation, target, body = self
        method = getattr(service.prompt_sets if operation.path.startswith(SETS) else service, operation.name)
        arguments = [getattr(target, name) for name in operation.path_fields] + ([] if body is None else [body])
        reply = await method(*arguments, **{name: getattr(target, name) for name in operation.conditions})
        return {operation.reply: reply} if isinstance(operation.reply, str) else reply or {}
