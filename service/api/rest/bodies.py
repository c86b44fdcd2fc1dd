"""Request bodies, as JSON or as a multipart upload, read up to a limit."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from lookalike.quoting import quoted
from lookalike.service.api.parsing import arriving_within, parsed
from lookalike.service.core import Service
from lookalike.service.schema.errors import CallerLeft, InvalidRequest, TooLarge
from lookalike.service.schema.json_text import parse_json, parse_json_object
from lookalike.service.schema.messages import MAX_IMAGES_PER_REQUEST, ExampleImages, Message, SetUpdate
from lookalike.service.schema.set_file import SetFile, read_set_file

MARK_FIELDS = ("examples", "clicks", "interactions", "complete")
SET_FIELDS = ("classes", "thresholds")
QUESTION_FIELDS = ("queries", "actions", "person_boxes", "object_boxes")
JSON_FIELDS = (*MARK_FIELDS, *SET_FIELDS, *SetUpdate.model_fields, "region", "masks", "boxes", *QUESTION_FIELDS)
"""A form holds these as JSON text."""
MAX_FORM_PARTS = (1 + len(MARK_FIELDS)) * MAX_IMAGES_PER_REQUEST + len(SET_FIELDS)
MIN_CHUNK_BYTES = 512
"""What it costs to keep track of a chunk, however short."""

Part = tuple[str, str | bytes]
"""A form field's name, and its text or its uploaded bytes."""


class _WholeFormParser(MultiPartParser):
    """Starlette's accepts a form that breaks off, and drops the field that it broke off in."""

    ended = False

    def on_end(self) -> None:
        self.ended = True


async def read_message[M: Message](kind: type[M], request: Request, service: Service) -> M:
    body = await _read(request, service)
    of_form: Callable[[list[Part]], dict[str, Any]] = _example_image_fields if kind is ExampleImages else _form_fields
    return await parsed(
        _size(body),
        lambda: kind.parse(parse_json_object(body, "the body") if isinstance(body, bytes) else of_form(body)),
    )


async def read_uploaded_set(request: Request, service: Service) -> SetFile:
    body = await _read(request, service)
    if isinstance(body, list) and [name for name, _ in body] != ["file"]:
        raise InvalidRequest("the form must have one field, `file`")
    return await parsed(_size(body), lambda: read_set_file(body if isinstance(body, bytes) else body[0][1]))


async def read_bytes(request: Request, service: Service) -> bytes:
    async with arriving_within(service.settings.body_timeout_s):
        return b"".join([chunk async for chunk in _limited(request, service)])


async def while_caller_waits[T](request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Once the body has been read, the only thing left to receive is a disconnect."""
    working, left = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, left], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise CallerLeft
        return working.result()
    finally:
        working.cancel()
        left.cancel()


def _size(body: bytes | list[Part]) -> int:
    return len(body) if isinstance(body, bytes) else sum(len(value) for _, value in body)


def _form_fields(parts: list[Part]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in parts:
        if name in fields:
            raise InvalidRequest(f"the form has more than one {quoted(name)} field")
        fields[name] = parse_json(value, name) if name in JSON_FIELDS and value else value
    return {name: value for name, value in fields.items() if value != ""}  # forms send unfilled fields as empty


def _example_image_fields(parts: list[Part]) -> dict[str, Any]:
    """The first `image` goes with the first `examples`, the first `clicks`, and so on."""
    of_set = _form_fields([part for part in parts if part[0] in SET_FIELDS])
    if not (names := [name for name, _ in parts if name not in SET_FIELDS]):
        return of_set
    columns = [[part for part in parts if part[0] == name] for name in ("image", *MARK_FIELDS) if name in names]
    if "image" not in names or len(columns) != len(set(names)) or len({len(column) for column in columns}) > 1:
        raise InvalidRequest(
            "the form must have an `examples` field for each `image`, or none, likewise for `clicks`, "
            f"`interactions` and `complete`, and no other field but `classes` and `thresholds`; it has {quoted(names)}"
        )
    return of_set | {"images": [_form_fields(list(row)) for row in zip(*columns, strict=True)]}


async def _read(request: Request, service: Service) -> bytes | list[Part]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await read_bytes(request, service)
    chunks, max_bytes = _limited(request, service), service.settings.max_request_bytes
    parser = _WholeFormParser(
        request.headers, chunks, max_files=MAX_FORM_PARTS, max_fields=MAX_FORM_PARTS, max_part_size=max_bytes
    )
    parser.spool_max_size = max_bytes  # photos stay in memory, and out of the temporary directory
    try:
        async with arriving_within(service.settings.body_timeout_s):
            form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        if isinstance(error, TooLarge):
            raise
        raise InvalidRequest(f"the multipart body cannot be read: {error}") from error
    try:
        if not parser.ended:
            raise InvalidRequest("the multipart body ends before its closing boundary")
        return [
            (name, await part.read() if isinstance(part, UploadFile) else part) for name, part in form.multi_items()
        ]
    finally:
        await form.close()


async def _limited(request: Request, service: Service) -> AsyncGenerator[bytes]:
    """Bytes are charged as they arrive, so that a caller who sends none holds nothing."""
    max_bytes = service.settings.max_request_bytes
    declared, received = int(request.headers.get("content-length", 0)), 0
    if declared > max_bytes:
        raise TooLarge(f"the body has {declared:,} bytes; the limit is {max_bytes:,}")
    service.queue.check()
    service.buffers.check(declared)
    try:
        async for chunk in request.stream():
            received += len(chunk)
            if received > max_bytes:
                raise TooLarge(f"the body has more than the limit of {max_bytes:,} bytes")
            request.scope["held"].enter_context(service.buffers.hold(max(len(chunk), MIN_CHUNK_BYTES)))
            yield chunk
    except ClientDisconnect:
        raise CallerLeft from None
