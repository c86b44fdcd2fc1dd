"""The gRPC API."""

from typing import Any

import grpc
from google.protobuf.message import Message as ProtoMessage

from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc
from lookalike.service.core import Service
from lookalike.service.errors import ServiceError
from lookalike.service.messages import DetectRequest
from lookalike.service.settings import Settings


def create_grpc_server(service: Service, settings: Settings) -> grpc.aio.Server:
    options = [
        ("grpc.max_receive_message_length", settings.max_request_bytes),
        ("grpc.so_reuseport", 0),  # or a second service on this port would silently take half the calls
    ]
    server = grpc.aio.server(options=options)
    lookalike_pb2_grpc.add_LookalikeServicer_to_server(Servicer(service), server)
    return server


class Servicer(lookalike_pb2_grpc.LookalikeServicer):
    def __init__(self, service: Service) -> None:
        self._service = service

    async def Detect(
        self, request: lookalike_pb2.DetectRequest, context: grpc.aio.ServicerContext
    ) -> lookalike_pb2.DetectResponse:
        try:
            response = await self._service.detect(DetectRequest.parse(_fields(request)))
        except ServiceError as error:
            await context.abort(grpc.StatusCode[error.grpc_status], str(error))
        return lookalike_pb2.DetectResponse(**response.model_dump())


def _fields(message: ProtoMessage) -> dict[str, Any]:
    """Like `json_format.MessageToDict`, which would turn the image into base64."""
    fields = {}
    for field, value in message.ListFields():
        convert = _fields if field.message_type else lambda scalar: scalar
        fields[field.name] = [convert(item) for item in value] if field.is_repeated else convert(value)
    return fields
