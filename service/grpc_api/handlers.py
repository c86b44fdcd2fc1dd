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
from google.protobuf.message_factory import GetMessageClass

from lookalike.proto import lookalike_pb2
from lookalike.service.access import check_key
from lookalike.service.calls import Call
from lookalike.service.core import Service
from lookalike.service.errors import InvalidRequest, ServiceError, Unauthenticated
from lookalike.service.grpc_api.methods import Fields, Method, unary_methods
from lookalike.service.grpc_api.stream import detect_stream
from lookalike.service.grpc_api.wire import read_fields
from lookalike.service.messages import Message
from lookalike.service.parsing import arriving_within, parsed
from lookalike.service.settings import Settings

Context = grpc.aio.ServicerContext

DESCRIPTOR = lookalike_pb2.DESCRIPTOR.services_by_name["Lookalike"]
OPEN_SERVICE = "/grpc.health.v1.Health/"


def lookalike_handler(service: Service) -> grpc.GenericRpcHandler:
    async def stream(_: object, context: Context) -> None:
        async with _observed("DetectStream", context):
            await detect_stream(service, context)

    handlers = {name: _unary(service, name, method) for name, method in unary_methods(service).items()}
    handlers["DetectStream"] = grpc.stream_stream_rpc_method_handler(stream)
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


def _unary(service: Service, name: str, method: Method) -> grpc.RpcMethodHandler:
    declared = DESCRIPTOR.methods_by_name[name]
    request_type, reply_type = GetMessageClass(declared.input_type), GetMessageClass(declared.output_type)

    def checked(data: bytes) -> tuple[Any, ...]:
        return method.check(read_fields(request_type, data))

    def serialised(reply: Message | Fields | None) -> bytes:
        fields = reply.model_dump() if isinstance(reply, Message) else reply or {}
        return reply_type(**fields).SerializeToString()

    async def handle(_: object, context: Context) -> bytes:
        async with _observed(name, context):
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
                return await parsed(0, lambda: serialised(reply))

    return grpc.stream_unary_rpc_method_handler(handle)


@asynccontextmanager
async def _observed(method: str, context: Context) -> AsyncIterator[None]:
    operation = re.sub("(?<=.)([A-Z])", r"_\1", method).lower()
    call = Call("grpc", operation, dict(context.invocation_metadata() or ()).get("x-request-id"))
    try:
        with call.observed():
            yield
    except ServiceError as error:
        detail = str(error).encode(errors="replace").decode()
        await context.abort(grpc.StatusCode[error.grpc_status], detail, tuple((call.headers() | error.headers).items()))
    context.set_trailing_metadata(tuple(call.headers().items()))
