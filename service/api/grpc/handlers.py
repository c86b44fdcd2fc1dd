"""What every gRPC call passes through: its `Call`, the key, the limits, and the status of any error.

Each handler is registered as taking a stream of bytes, which is the same on the wire. gRPC would otherwise receive
and parse a whole message, on the event loop, before the service had any say.
"""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from lookalike.proto import lookalike_pb2
from lookalike.service.api.access import check_key
from lookalike.service.api.grpc.methods import Method, unary_methods
from lookalike.service.api.grpc.stream import FrameStream, answer_frames
from lookalike.service.api.grpc.wire import read_fields, write_fields
from lookalike.service.api.parsing import arriving_within, parsed
from lookalike.service.core import Service
from lookalike.service.runtime.calls import Call
from lookalike.service.schema.errors import InvalidRequest, ServiceError, Unauthenticated
from lookalike.service.settings import Settings

Context = grpc.aio.ServicerContext

DESCRIPTOR = lookalike_pb2.DESCRIPTOR.services_by_name["Lookalike"]
OPEN_SERVICE = "/grpc.health.v1.Health/"


def lookalike_handler(service: Service) -> grpc.GenericRpcHandler:
    methods = unary_methods(service)
    handlers = {name: _unary(service, name, method) for name, method in methods.items()}
    for name in ("Detect", "DetectInteractions"):
        stream = FrameStream(*_message_types(f"{name}Stream"), methods[name], _operation(f"{name}Frame"))
        handlers[f"{name}Stream"] = _stream(service, f"{name}Stream", stream)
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
        async with _observed("Other", context):
            raise error

    return grpc.stream_stream_rpc_method_handler(refuse)


def _message_types(name: str) -> tuple[type[Message], type[Message]]:
    declared = DESCRIPTOR.methods_by_name[name]
    return GetMessageClass(declared.input_type), GetMessageClass(declared.output_type)


def _operation(name: str) -> str:
    return re.sub("(?<=.)([A-Z])", r"_\1", name).lower()


def _stream(service: Service, name: str, stream: FrameStream) -> grpc.RpcMethodHandler:
    async def handle(_: object, context: Context) -> None:
        async with _observed(name, context), service.drain.until_deadline():
            await answer_frames(service, stream, context)

    return grpc.stream_stream_rpc_method_handler(handle)


def _unary(service: Service, name: str, method: Method) -> grpc.RpcMethodHandler:
    request_type, reply_type = _message_types(name)

    def checked(data: bytes) -> tuple[Any, ...]:
        return method.check(read_fields(request_type, data))

    async def handle(_: object, context: Context) -> bytes:
        async with _observed(name, context), service.drain.until_deadline():
            if method.needs_model:
                service.queue.check()
            async with arriving_within(service.settings.body_timeout_s):
                data = await context.read()
            if not isinstance(data, bytes):
                raise InvalidRequest("the call has no message")
            with service.buffers.hold(len(data)):
                arguments = await parsed(len(data), partial(checked, data))
                data = b""  # the arguments have their own copy, and may wait for long
                reply = await method.answer(*arguments)
                return await parsed(0, partial(write_fields, reply_type, reply))

    return grpc.stream_unary_rpc_method_handler(handle)


@asynccontextmanager
async def _observed(method: str, context: Context) -> AsyncIterator[None]:
    call = Call("grpc", _operation(method), dict(context.invocation_metadata() or ()).get("x-request-id"))
    try:
        with call.observed():
            yield
    except ServiceError as error:
        detail = str(error).encode(errors="replace").decode()
        await context.abort(
            grpc.StatusCode[error.grpc_status], detail, tuple((call.headers() | error.reply_headers()).items())
        )
    context.set_trailing_metadata(tuple(call.headers().items()))
