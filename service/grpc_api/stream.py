"""The two-way frame stream."""

import asyncio
from contextlib import ExitStack
from typing import Any

import grpc

from lookalike.proto import lookalike_pb2
from lookalike.service.calls import Call, current_call
from lookalike.service.core import Service
from lookalike.service.errors import Overloaded, ServiceError, ShuttingDown
from lookalike.service.frames import NewestFrame
from lookalike.service.grpc_api.wire import read_fields
from lookalike.service.messages import DetectRequest
from lookalike.service.parsing import parsed


async def detect_stream(service: Service, context: grpc.aio.ServicerContext) -> None:
    newest = NewestFrame()
    with service.streams.hold():
        reader = asyncio.create_task(_read_frames(service, context, newest))
        drain = asyncio.create_task(service.draining.wait())
        drain.add_done_callback(lambda _: reader.cancel())
        reader.add_done_callback(lambda _: newest.close())
        try:
            while (data := await newest.take()) is not None:
                result = await _answer(service, data)
                result.dropped_frames = newest.dropped
                await context.write(result.SerializeToString())
            if reader.cancelled() and service.draining.is_set():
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


async def _answer(service: Service, data: bytes) -> lookalike_pb2.FrameResult:
    """A frame that fails gets its error as its result, and the stream goes on."""
    stream_call, result = current_call.get(), lookalike_pb2.FrameResult()
    try:
        with Call("grpc", "detect_frame", stream_call and stream_call.id).observed():
            fields: dict[str, Any] = await parsed(len(data), lambda: read_fields(lookalike_pb2.Frame, data))
            result.frame_id = fields["frame_id"]
            request = await parsed(len(data), lambda: DetectRequest.parse(fields.get("request", {})))
            with service.buffers.hold(len(data)):
                response = await service.detect(request)
            result.response.CopyFrom(await parsed(0, lambda: lookalike_pb2.DetectResponse(**response.model_dump())))
    except ServiceError as error:
        result.error.code, result.error.detail = error.grpc_status, str(error)
    return result
