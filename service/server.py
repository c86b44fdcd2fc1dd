"""One process that serves REST and gRPC."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
import sys

import uvicorn

from lookalike.service.api.grpc.server import GrpcServer
from lookalike.service.api.rest.app import create_app
from lookalike.service.core import Service
from lookalike.service.runtime.allocator import return_large_blocks
from lookalike.service.runtime.logs import set_up_logs
from lookalike.service.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    """Until SIGINT or SIGTERM."""
    set_up_logs(settings)
    return_large_blocks()
    # A container's first process ignores a signal that has no handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    asyncio.run(_serve(Service(settings, waits=False), settings))


class _RestAndGrpc(uvicorn.Server):
    """uvicorn handles the signals, and takes the gRPC server down with it."""

    def __init__(self, config: uvicorn.Config, service: Service, grpc_server: GrpcServer, addresses: str) -> None:
        super().__init__(config)
        self._service, self._grpc_server, self._addresses = service, grpc_server, addresses

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.gather(super().startup(sockets), self._grpc_server.start())
        log.info("Ready: %s", self._addresses)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("Stopping, once the requests in progress are answered")
        self._service.drain.start()
        await asyncio.gather(super().shutdown(sockets), self._grpc_server.stop())


async def _serve(service: Service, settings: Settings) -> None:
    config = _rest_config(service, settings)
    is_ipv6 = ":" in settings.host
    host = f"[{settings.host}]" if is_ipv6 else settings.host
    try:
        rest = socket.create_server(
            (settings.host, settings.port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise OSError(f"cannot listen on {host}:{settings.port} ({error.strerror}); choose another --port") from error
    rest.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited by connections; saves 40 ms a reply
    grpc_server = GrpcServer(service, host)

    scheme = "https" if settings.tls_cert else "http"
    addresses = f"REST on {scheme}://{host}:{rest.getsockname()[1]}, gRPC on {host}:{grpc_server.port}"
    gc.freeze()  # or each full collection would walk every imported module, with the event loop stopped
    # uvicorn raises the signal again once it has drained, and that is a clean exit.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    await _RestAndGrpc(config, service, grpc_server, addresses).serve([rest])


def _rest_config(service: Service, settings: Settings) -> uvicorn.Config:
    config = uvicorn.Config(
        create_app(service),
        http="h11",  # unlike httptools, it bounds the size of a request's headers
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        server_header=False,
        timeout_keep_alive=75,  # longer than load balancers keep an idle connection
        timeout_graceful_shutdown=service.drain.close_after_s,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        ssl_ca_certs=settings.tls_client_ca and str(settings.tls_client_ca),
        ssl_cert_reqs=ssl.CERT_REQUIRED if settings.tls_client_ca else ssl.CERT_NONE,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise OSError(f"the TLS files must be PEM, with a key that matches the certificate ({error})") from error
    return config
