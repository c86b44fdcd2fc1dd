"""The routes under /v1, one for each row of the table of operations, and one for their progress."""

import re
from collections.abc import Awaitable, Callable
from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from lookalike.quoting import quoted
from lookalike.service.api.dispatch import CheckedRequest
from lookalike.service.api.rest import openapi
from lookalike.service.api.rest.bodies import read_bytes, read_message, read_uploaded_set, while_caller_waits
from lookalike.service.api.rest.progress import ProgressBoard
from lookalike.service.core import Service
from lookalike.service.runtime.progress import PROGRESS_HEADER
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import Message, PromptSet
from lookalike.service.schema.operations import OPERATIONS, Fields, Operation
from lookalike.service.schema.set_file import SetFile

INERT_FILE_HEADERS = {"content-disposition": "attachment", "content-security-policy": "sandbox; default-src 'none'"}
"""A file can be a valid image and a valid page or script at once."""


def api_routes(service: Service) -> APIRouter:
    routes = APIRouter(prefix="/v1", responses=openapi.PROBLEMS)
    board = ProgressBoard()
    routes.add_api_route("/progress/{token}", board.progress, include_in_schema=False)
    for operation in OPERATIONS:
        endpoint, description = _endpoint(service, operation, board), openapi.described(operation)
        routes.add_api_route(operation.path, endpoint, methods=[operation.verb], name=operation.name, **description)
    return routes


def _endpoint(service: Service, operation: Operation, board: ProgressBoard) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        if request.query_params:
            raise InvalidRequest(f"the URL has the query {quoted(request.url.query)}; fields go in the request's body")
        target = operation.target(request.path_params | _conditions(operation, request))
        checked = CheckedRequest(operation, target, await _body(operation, request, service))
        if not operation.needs_model:
            return _response(await checked.answer(service), target.name)
        with board.posted(request.headers.get(PROGRESS_HEADER)):
            reply = await while_caller_waits(request, checked.answer(service))
        return _response(reply, target.name)

    return endpoint


def _conditions(operation: Operation, request: Request) -> Fields:
    """A condition that cannot be kept is refused, since the caller relies on it."""
    conditions: Fields = {"create_only": request.headers.get("if-none-match") == "*"}
    if (text := request.headers.get("if-match")) is None or operation.verb == "GET":
        return conditions
    if "if_version" not in operation.conditions:
        raise InvalidRequest("this call takes no If-Match header")
    if not (version := re.fullmatch(r'(?:W/)?("?)([0-9]{1,10})\1', text)):
        raise InvalidRequest(f'If-Match must be one version of the set, such as "3", not {quoted(text)}')
    return conditions | {"if_version": int(version[2])}


async def _body(operation: Operation, request: Request, service: Service) -> Message | None:
    if operation.body is SetFile:
        return await read_uploaded_set(request, service)
    if operation.body:
        return await read_message(operation.body, request, service)
    if operation.verb == "POST" and (await read_bytes(request, service)).strip() not in (b"", b"{}"):
        raise InvalidRequest("this call takes no fields")
    return None


def _response(reply: Message | Fields, name: str) -> Response:
    match reply:
        case Message():
            headers = {"etag": f'"{reply.version}"'} if isinstance(reply, PromptSet) else None
            return Response(reply.model_dump_json(), media_type="application/json", headers=headers)
        case {"image": image}:
            return Response(image, media_type="application/octet-stream", headers=INERT_FILE_HEADERS)
        case {"file": file}:
            disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}.lookalike.json"
            return Response(file, media_type="application/json", headers={"content-disposition": disposition})
    return Response(status_code=204)
