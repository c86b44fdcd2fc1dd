"""What every gRPC call passes through: its `Call`, the key, the limits, and the status of any error.

Each handler is registered as taking a stream of bytes, which is the same on the wire. gRPC would otherwise receive
and parse a whole message, on the event loop, before the service had any say.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from lookalike.proto import lookalike_pb2
from lookalike.service.api.access import check_key
from lookalike.service.api.dispatch import CheckedRequest
from lookalike.service.api.grpc.stream import FrameStream, answer_frames
from lookalike.service.api.grpc.wire import read_fields, write_fields
from lookalike.service.api.parsing import arriving_within, parsed
from lookalike.service.core import Service
from lookalike.service.runtime.calls import Call
from lookalike.service.schema.errors import InvalidRequest, ServiceError, Unauthenticated
from lookalike.service.schema.operations import OPERATIONS, Operation
from lookalike.service.settings import Settings

Context = grpc.aio.ServicerContext

DESCRIPTOR = lookalike_pb2.DESCRIPTOR.services_by_name["Lookalike"]
OPEN_SERVICE = "/grpc.health.v1.Health/"


def lookalike_handler(service: Service) -> grpc.GenericRpcHandler:
    handlers = {operation.rpc: _unary(service, operation) for operation in OPERATIONS}
    handlers |= {f"{operation.rpc}Stream": _stream(service, operation) for operation in OPERATIONS if operation.streams}
    return grpc.method_handlers_generic_handler(DESCRIPTOR.full_name, handlers)


class KeyCheck(grpc.aio.ServerInterceptor):
    """Guards every method but health checks, reflection included."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[grpc.RpcMethodHandler | None]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> grpc.RpcMethodHandler | None:
        try:
            if not handler_call_details.method.startswith(OPEN_SERVICE):
                check_key(self._settings, dict(handler_call_details.invocation_metadata).get("authorization"))
        except Unauthenticated as error:
            return _refusal(error)
        return await continuation(handler_call_details)


def _refusal(error: ServiceError) -> grpc.RpcMethodHandler:
    async def refuse(_: object, context: Context) -> None:
        async with _observed("other", context):
            raise error

    return grpc.stream_stream_rpc_method_handler(refuse)


def _message_types(name: str) -> tuple[type[Message], type[Message]]:
    declared = DESCRIPTOR.methods_by_name[name]
    return GetMessageClass(declared.input_type), GetMessageClass(declared.output_type)


def _stream(service: Service, operation: Operation) -> grpc.RpcMethodHandler:
    name = f"{operation.name}_stream"
    stream = FrameStream(*_message_types(f"{operation.rpc}Stream"), operation)

    async def handle(_: object, context: Context) -> None:
        async with _observed(name, context), service.drain.until_deadline():
            await answer_frames(service, stream, context)

    return grpc.stream_stream_rpc_method_handler(handle)


def _unary(service: Service, operation: Operation) -> grpc.RpcMethodHandler:
    name = operation.name
    request_type, reply_type = _message_types(operation.rpc)

    def checked(data: bytes) -> CheckedRequest:
        return CheckedRequest.parse(operation, read_fields(request_type, data))

    async def handle(_: object, context: Context) -> bytes:
        async with _observed(name, context), service.drain.until_deadline():
            if operation.needs_model:
                service.queue.check()
            async with arriving_within(service.settings.body_timeout_s):
                data = await context.read()
            if not isinstance(data, bytes):
                raise InvalidRequest("the call has no message")
            with service.buffers.hold(len(data)):
                request = await parsed(len(data), partial(checked, data))
                data = b""  # the request has its own copy, and may wait for long
                reply = await request.answer(service)
                return await parsed(0, partial(write_fields, reply_type, reply))

    return grpc.stream_unary_rpc_method_handler(handle)


@asynccontextmanager
async def _observed(operation: str, context: Context) -> AsyncIterator[None]:
    call = Call("grpc", operation, dict(context.invocation_metadata() or ()).get("x-request-id"))
    try:
        with call.observed():
            yield
    except ServiceError as error:
        detail = str(error).encode(errors="replace").decode()
        await context.abort(
            grpc.StatusCode[error.grpc_status], detail, tuple((call.headers() | error.reply_headers()).items())
        )
    context.set_trailing_metadata(tuple(call.headers().items()))
