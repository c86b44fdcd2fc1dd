"""One process that serves REST and gRPC."""

import asyncio
import logging
import socket
from collections.abc import Sequence

import grpc
import uvicorn

from lookalike.service.core import Service
from lookalike.service.grpc_api import create_grpc_server
from lookalike.service.rest.app import create_app
from lookalike.service.settings import Settings

log = logging.getLogger(__name__)

DRAIN_S = 20


def serve(settings: Settings) -> None:
    """Until SIGINT or SIGTERM."""
    asyncio.run(_serve(Service(settings), settings))


class _RestAndGrpc(uvicorn.Server):
    """uvicorn handles the signals, and takes the gRPC server down with it."""

    def __init__(self, config: uvicorn.Config, grpc_server: grpc.aio.Server) -> None:
        super().__init__(config)
        self._grpc_server = grpc_server

    async def shutdown(self, sockets: Sequence[socket.socket] | None = None) -> None:
        await asyncio.gather(super().shutdown(list(sockets or [])), self._grpc_server.stop(DRAIN_S))


async def _serve(service: Service, settings: Settings) -> None:
    is_ipv6 = ":" in settings.host
    host = f"[{settings.host}]" if is_ipv6 else settings.host
    try:
        rest = socket.create_server(
            (settings.host, settings.port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise OSError(f"cannot listen on {host}:{settings.port} ({error.strerror}); choose another --port") from error
    rest.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited by connections; saves 40 ms a reply
    grpc_server = create_grpc_server(service, settings)
    try:
        grpc_port = grpc_server.add_insecure_port(f"{host}:{settings.grpc_port}")
    except RuntimeError as error:
        raise OSError(f"cannot listen on {host}:{settings.grpc_port}; choose another --grpc-port") from error
    await grpc_server.start()

    app = create_app(service, settings)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=DRAIN_S)
    log.info("Ready: REST on http://%s:%d, gRPC on %s:%d", host, rest.getsockname()[1], host, grpc_port)
    await _RestAndGrpc(config, grpc_server).serve([rest])
