"""Errors as RFC 9457 problem JSON."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from lookalike.service.errors import Overloaded, ServiceError, quoted

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    # A caller's text in `detail` may hold lone surrogates, which UTF-8 cannot.
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail.encode(errors="replace").decode())
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def answer_errors_with_problems(app: FastAPI) -> None:
    @app.exception_handler(ServiceError)
    async def _service_error(_: Request, error: ServiceError) -> JSONResponse:
        return problem(error.http_status, str(error), {"Retry-After": "1"} if isinstance(error, Overloaded) else None)

    @app.exception_handler(HTTPException)
    async def _no_such_route(request: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, f"{request.method} {quoted(request.url.path)}: {error.detail}", error.headers)

    @app.exception_handler(ClientDisconnect)
    async def _caller_left(*_: object) -> JSONResponse:
        return problem(400, "the connection closed before the whole body had arrived")

    @app.exception_handler(Exception)
    async def _fault(*_: object) -> JSONResponse:
        return problem(500, "the service failed; its log has the cause")
