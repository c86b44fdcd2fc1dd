"""Errors as RFC 9457 problem JSON."""

from collections.abc import Mapping
from http.client import responses

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from lookalike.quoting import quoted

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None
    """The part of the request that is at fault, such as `examples[0].box`."""


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, field: str | None = None
) -> JSONResponse:
    # A caller's text in `detail` may hold lone surrogates, which UTF-8 cannot.
    detail, field = (text.encode(errors="replace").decode() for text in (detail, field or ""))
    body = Problem(title=responses.get(status, "Error"), status=status, detail=detail, field=field or None)
    return JSONResponse(body.model_dump(exclude_none=True), status, headers, MEDIA_TYPE)


def answer_unknown_routes_with_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def _no_such_route(request: Request, error: HTTPException) -> JSONResponse:
        detail = f"{request.method} {quoted(request.scope['path'])}: {error.detail}"
        return problem(error.status_code, detail, error.headers)
