"""Calls over gRPC. Its blocking channel is used, since grpc.aio cannot serve two event loops in one process."""

import asyncio
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import grpc
from google.protobuf.message_factory import GetMessageClass

from lookalike.client.address import Address
from lookalike.client.failures import Failure, TimedOut, Unreachable, refusal
from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc
from lookalike.service.api.grpc.wire import fields_of
from lookalike.service.schema.errors import ServiceError, TooLarge
from lookalike.service.schema.operations import Fields, Operation

METHODS = lookalike_pb2.DESCRIPTOR.services_by_name["Lookalike"].methods_by_name
OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.lb_policy_name", "round_robin"),  # over the replicas, where a name has several addresses
    ("grpc.max_reconnect_backoff_ms", 1000),  # the default grows to two minutes
    ("grpc.use_local_subchannel_pool", 1),  # so that a new client does not inherit that wait
]
NEVER_SENT = ("failed to connect to all addresses", "connections to all backends failing")


class GrpcTransport:
    def __init__(self, address: Address) -> None:
        self._address, target = address, urlsplit(address.url).netloc
        if address.is_secure:
            files = (address.tls_ca, address.tls_key, address.tls_cert)
            credentials = grpc.ssl_channel_credentials(*(Path(file).read_bytes() if file else None for file in files))
            self._channel = grpc.secure_channel(target, credentials, OPTIONS)
        else:
            self._channel = grpc.insecure_channel(target, OPTIONS)
        self._stub = lookalike_pb2_grpc.LookalikeStub(self._channel)

    async def send(self, operation: Operation, request: Fields) -> Fields:
        message = GetMessageClass(METHODS[operation.rpc].input_type)(**request)
        metadata = tuple(self._address.headers.items())
        call = getattr(self._stub, operation.rpc).future(message, self._address.timeout_s, metadata)
        loop, done = asyncio.get_running_loop(), asyncio.Event()
        call.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(done.set))
        try:
            await done.wait()
        finally:
            call.cancel()
        if call.code() != grpc.StatusCode.OK:
            raise self._failure(call)
        reply = call.result()
        optional = [field.name for field in reply.DESCRIPTOR.fields if field.has_presence and not field.message_type]
        return dict.fromkeys(optional) | fields_of(reply)

    async def close(self) -> None:
        self._channel.close()

    def _failure(self, call: Any) -> Failure:
        code, detail, headers, url = call.code(), call.details(), dict(call.trailing_metadata()), self._address.url
        if "x-error" not in headers and code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return Failure(TimedOut(f"{url} did not answer within {self._address.timeout_s:g} s"))
        if "x-error" not in headers and code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            return Failure(Unreachable(f"no answer from {url}: {detail}"), sent=not detail.startswith(NEVER_SENT))
        # gRPC itself refuses a message that is too long.
        return refusal(headers, detail, TooLarge if code == grpc.StatusCode.RESOURCE_EXHAUSTED else ServiceError)
