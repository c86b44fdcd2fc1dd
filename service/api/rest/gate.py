"""What every HTTP request passes through: the access checks, its `Call`, and the answer to any error."""

import base64
from contextlib import ExitStack, suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.service.api.access import check_host, check_key, check_origin
from lookalike.service.api.label_studio.routes import PREFIX as LABEL_STUDIO
from lookalike.service.api.rest.problems import problem
from lookalike.service.api.web.routes import PAGE_PATHS
from lookalike.service.runtime.calls import Call
from lookalike.service.runtime.drain import Drain
from lookalike.service.schema.errors import ServiceError
from lookalike.service.settings import Settings

DOCS_FILES = "/docs/files"
DOCS_PATHS = [f"{DOCS_FILES}/{name}" for name in ("swagger-ui-bundle.js", "swagger-ui.css", "favicon.png")]
OPEN_PATHS = {"/healthz", "/readyz", "/docs", "/openapi.json", *DOCS_PATHS, *PAGE_PATHS}
"""They hold no data, and a probe or a browser's address bar cannot send a key."""
SAFETY_HEADERS = {"x-content-type-options": "nosniff", "x-frame-options": "DENY"}


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, drain: Drain) -> None:
        self._app, self._settings, self._drain = app, settings, drain

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        call, started = Call("rest", "other", headers.get("x-request-id")), False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, call.status = True, message["status"]
                MutableHeaders(scope=message).update(SAFETY_HEADERS | call.headers())
            await send(message)

        try:
            # `held` has what the request takes of the service's budgets.
            with call.observed(), ExitStack() as scope["held"]:
                self._check_access(scope["path"], headers)
                try:
                    async with self._drain.until_deadline():
                        await self._app(scope, receive, send_with_headers)
                finally:
                    call.operation = getattr(scope.get("route"), "name", call.operation)
        except ServiceError as error:
            if not started:
                reply = problem(error.http_status, str(error), error.reply_headers(), error.field)
                await reply(scope, receive, send_with_headers)

    def _check_access(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "localhost")  # every browser sends one; HTTP/1.0 probes may not
        check_host(self._settings, host)
        check_origin(self._settings, headers.get("origin"), host)
        if path.startswith(LABEL_STUDIO):
            check_key(self._settings, _password_as_key(headers.get("authorization", "")))
        elif path not in OPEN_PATHS:
            check_key(self._settings, headers.get("authorization"))


def _password_as_key(authorization: str) -> str | bytes:
    """Label Studio can send its model only a user's name and a password."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b"Bearer " + base64.b64decode(credentials).partition(b":")[2]
    return authorization
