"""The two-way frame streams."""

import asyncio
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import grpc
from google.protobuf.message import Message

from lookalike.service.api.dispatch import CheckedRequest
from lookalike.service.api.frames import NewestFrame
from lookalike.service.api.grpc.wire import read_fields, write_fields
from lookalike.service.api.parsing import parsed
from lookalike.service.api.tracking import StreamTracks
from lookalike.service.core import Service
from lookalike.service.runtime.calls import Call, current_call
from lookalike.service.schema.errors import Overloaded, ServiceError, ShuttingDown
from lookalike.service.schema.messages import DetectRequest, InteractionRequest
from lookalike.service.schema.operations import Operation
from lookalike.service.tracking.messages import StreamFrame


class FrameStream(NamedTuple):
    frame_type: type[Message]
    result_type: type[Message]
    operation: Operation
    """The call that answers one frame's request."""


async def answer_frames(service: Service, stream: FrameStream, context: grpc.aio.ServicerContext) -> None:
    newest, tracks = NewestFrame(), StreamTracks(service)
    with service.streams.hold():
        reader = asyncio.create_task(_read_frames(service, context, newest))
        drain = asyncio.create_task(service.drain.started.wait())
        drain.add_done_callback(lambda _: reader.cancel())
        reader.add_done_callback(lambda _: newest.close())
        try:
            while (data := await newest.take()) is not None:
                result = await _answer(service, stream, tracks, data, newest.arrived_s)
                result["dropped_frames"] = newest.dropped
                await context.write(await parsed(0, partial(write_fields, stream.result_type, result)))
            if reader.cancelled() and service.drain.started.is_set():
                raise ShuttingDown("the service is stopping; open the stream again")
            reader.result()
        finally:
            drain.cancel()
            reader.cancel()


async def _read_frames(service: Service, context: grpc.aio.ServicerContext, newest: NewestFrame) -> None:
    """Frames stay unparsed until their turn, so that dropping one costs next to nothing."""
    with ExitStack() as held:
        while isinstance(data := await context.read(), bytes):
            held.close()
            newest.put(data)
            try:
                held.enter_context(service.buffers.hold(len(data)))
            except Overloaded:
                newest.drop()


async def _answer(
    service: Service, stream: FrameStream, tracks: StreamTracks, data: bytes, arrived_s: float
) -> dict[str, Any]:
    """A frame that fails gets its error as its result, and the stream goes on."""
    stream_call = current_call.get()
    result: dict[str, Any] = {}
    try:
        with Call("grpc", f"{stream.operation.name}_frame", stream_call and stream_call.id).observed():
            fields = await parsed(len(data), lambda: read_fields(stream.frame_type, data))
            result["frame_id"] = fields["frame_id"]
            check = partial(CheckedRequest.parse, stream.operation, fields.get("request", {}))
            request = await parsed(len(data), check)
            own = {name: fields.get(name) for name in StreamFrame.model_fields}
            frame = await parsed(len(data), partial(StreamFrame.parse, own))
            with service.buffers.hold(len(data)):
                if frame.track is None:
                    result["response"] = await request.answer(service)
                else:
                    assert isinstance(request.body, DetectRequest | InteractionRequest)
                    time_s = arrived_s if frame.time_s is None else frame.time_s
                    result |= await tracks.follow(request.body, frame.track, time_s)
    except ServiceError as error:
        kind = type(error).__name__
        result["error"] = {"code": error.grpc_status, "detail": str(error), "field": error.field, "kind": kind}
    return result
