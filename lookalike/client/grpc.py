"""Calls over gRPC. Its blocking channel is used, since grpc.aio cannot serve two event loops in one process."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from lookalike.client.address import Address
from lookalike.client.failures import Failure, TimedOut, Unreachable, refusal
from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc
from lookalike.service.api.grpc.wire import PLACES, fields_of, write_fields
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
            raise _failure(call, self._address)
        return _reply_fields(call.result())

    def stream(self) -> GrpcStream:
        return GrpcStream(self._channel, self._address)

    async def close(self) -> None:
        self._channel.close()


class GrpcStream:
    """A transport for the frames of one stream, one at a time. If the stream breaks, the next frame opens another."""

    def __init__(self, channel: grpc.Channel, address: Address) -> None:
        self._channel, self._address = channel, address
        self._call: Any = None
        self._frames = SimpleQueue[bytes | None]()
        self._reader = ThreadPoolExecutor(1, "lookalike-stream")
        self._has_answered = self._has_lost_tracks = False

    async def send(self, operation: Operation, request: Fields) -> Fields:
        method = METHODS[f"{operation.rpc}Stream"]
        if self._call is None:
            path, parse = f"/{method.containing_service.full_name}/{method.name}", GetMessageClass(method.output_type)
            start: Any = self._channel.stream_stream(path, response_deserializer=parse.FromString)
            self._call = start(iter(self._frames.get, None), metadata=tuple(self._address.headers.items()))
        self._frames.put(write_fields(GetMessageClass(method.input_type), request))
        try:
            result = await self._receive()
        except BaseException:
            self._hang_up()
            raise
        if result.HasField("error"):
            headers = {"x-error": result.error.kind, "x-error-field": result.error.field}
            raise refusal(headers, result.error.detail, ServiceError)
        fields = fields_of(result) | {"response": _reply_fields(result.response)}
        if "track" in request:
            if "totals" not in fields:
                raise ServiceError(f"{self._address.url} cannot track; upgrade it")
            fields["totals"] |= {kind: _by_name(request["track"][kind], fields["totals"][kind]) for kind in PLACES}
            fields["restarted"] = self._has_lost_tracks
        self._has_answered, self._has_lost_tracks = True, False
        return fields

    async def close(self) -> None:
        self._hang_up()
        self._reader.shutdown(wait=False)

    async def _receive(self) -> Any:
        try:
            async with asyncio.timeout(self._address.timeout_s):
                result = await asyncio.wrap_future(self._reader.submit(next, self._call, None))
        except TimeoutError:
            raise _timed_out(self._address) from None
        except grpc.RpcError as call:
            raise _failure(call, self._address) from None
        if result is None:
            raise Failure(Unreachable(f"{self._address.url} ended the stream"))
        return result

    def _hang_up(self) -> None:
        if self._call is not None:
            self._frames.put(None)
            self._call.cancel()
        self._call, self._frames, self._has_lost_tracks = None, SimpleQueue(), self._has_answered


def _by_name(places: list[Fields], totals: list[Fields]) -> Fields:
    by_name: Fields = {place["name"]: {} for place in places}
    for each in totals:
        by_name[each["name"]][each["label"]] = each["counts"]
    return by_name


def _reply_fields(reply: Message) -> Fields:
    optional = [field.name for field in reply.DESCRIPTOR.fields if field.has_presence and not field.message_type]
    return dict.fromkeys(optional) | fields_of(reply)


def _timed_out(address: Address) -> Failure:
    return Failure(TimedOut(f"{address.url} did not answer within {address.timeout_s:g} s"))


def _failure(call: Any, address: Address) -> Failure:
    code, detail, headers, url = call.code(), call.details(), dict(call.trailing_metadata()), address.url
    if "x-error" not in headers and code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return _timed_out(address)
    if "x-error" not in headers and code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        return Failure(Unreachable(f"no answer from {url}: {detail}"), sent=not detail.startswith(NEVER_SENT))
    # gRPC itself refuses a message that is too long.
    return refusal(headers, detail, TooLarge if code == grpc.StatusCode.RESOURCE_EXHAUSTED else ServiceError)
