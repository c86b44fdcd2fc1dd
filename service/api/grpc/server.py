"""The gRPC server, with health checking and reflection."""

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from lookalike.service.api.grpc.handlers import DESCRIPTOR, KeyCheck, lookalike_handler
from lookalike.service.core import Service
from lookalike.service.settings import Settings

MAX_CALLS_PER_CONNECTION = 256


class GrpcServer:
    def __init__(self, service: Service, host: str) -> None:
        settings, self._drain = service.settings, service.drain
        options = [
            ("grpc.max_receive_message_length", settings.max_request_bytes),
            ("grpc.max_concurrent_streams", MAX_CALLS_PER_CONNECTION),
            ("grpc.so_reuseport", 0),  # or a second service on this port would silently take half the calls
            ("grpc.keepalive_time_ms", 60_000),  # frees the stream of a camera that has lost its power
        ]
        self._server = grpc.aio.server(
            handlers=[lookalike_handler(service)], interceptors=[KeyCheck(settings)], options=options
        )
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [DESCRIPTOR.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        address = f"{host}:{settings.grpc_port}"
        credentials = _credentials(settings)
        try:
            self.port = (
                self._server.add_secure_port(address, credentials)
                if credentials
                else self._server.add_insecure_port(address)
            )
        except RuntimeError as error:
            raise OSError(f"cannot listen on {address}; choose another --grpc-port") from error

    async def start(self) -> None:
        await self._health.set(DESCRIPTOR.full_name, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()

    async def stop(self) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(self._drain.close_after_s)


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_key and settings.tls_cert):
        return None
    authorities = settings.tls_client_ca.read_bytes() if settings.tls_client_ca else None
    pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
    return grpc.ssl_server_credentials([pair], authorities, require_client_auth=authorities is not None)
