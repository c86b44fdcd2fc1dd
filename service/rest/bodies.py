"""Request bodies, as JSON or as a multipart upload, read up to a limit."""

from collections.abc import AsyncGenerator
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from lookalike.service.core import Service
from lookalike.service.errors import CallerLeft, InvalidRequest, TooLarge, quoted
from lookalike.service.json_text import parse_json, parse_json_object
from lookalike.service.messages import MAX_IMAGES_PER_REQUEST, DetectRequest, ExampleImages
from lookalike.service.parsing import arriving_within, parsed
from lookalike.service.set_files import SetFile, read_set_file

MAX_FORM_PARTS = 2 * MAX_IMAGES_PER_REQUEST
MIN_CHUNK_BYTES = 512
"""What it costs to keep track of a chunk, however short."""

Part = tuple[str, str | bytes]
"""A form field's name, and its text or its uploaded bytes."""


class _WholeFormParser(MultiPartParser):
    """Starlette's accepts a form that breaks off, and drops the field that it broke off in."""

    ended = False

    def on_end(self) -> None:
        self.ended = True


async def read_detect_request(request: Request, service: Service) -> DetectRequest:
    body = await _read(request, service)
    return await parsed(
        _size(body),
        lambda: DetectRequest.parse(_json_fields(body) if isinstance(body, bytes) else _detect_fields(body)),
    )


async def read_example_images(request: Request, service: Service) -> ExampleImages:
    body = await _read(request, service)
    return await parsed(
        _size(body),
        lambda: ExampleImages.parse(_json_fields(body) if isinstance(body, bytes) else _example_image_fields(body)),
    )


async def read_uploaded_set(request: Request, service: Service) -> SetFile:
    body = await _read(request, service)
    if isinstance(body, list) and [name for name, _ in body] != ["file"]:
        raise InvalidRequest("the form must have one field, `file`")
    return await parsed(_size(body), lambda: read_set_file(body if isinstance(body, bytes) else body[0][1]))


def _size(body: bytes | list[Part]) -> int:
    return len(body) if isinstance(body, bytes) else sum(len(value) for _, value in body)


def _json_fields(body: bytes) -> dict[str, Any]:
    return parse_json_object(body, "the body")


def _detect_fields(parts: list[Part]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in parts:
        if name in fields:
            raise InvalidRequest(f"the form has more than one {quoted(name)} field")
        fields[name] = parse_json(value, name) if name == "examples" and value else value
    return {name: value for name, value in fields.items() if value != ""}  # forms send unfilled fields as empty


def _example_image_fields(parts: list[Part]) -> dict[str, Any]:
    """The first `image` goes with the first `examples`, and so on."""
    images, examples = ([value for name, value in parts if name == wanted] for wanted in ("image", "examples"))
    if not images or len(images) != len(examples) or len(parts) != 2 * len(images):
        names = quoted([name for name, _ in parts])
        raise InvalidRequest(f"the form must have an `examples` field for each `image` and no other; it has {names}")
    pairs = zip(images, examples, strict=True)
    return {"images": [{"image": image, "examples": parse_json(text, "examples")} for image, text in pairs]}


async def _read(request: Request, service: Service) -> bytes | list[Part]:
    chunks, max_bytes = _limited(request, service), service.settings.max_request_bytes
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with arriving_within(service.settings.body_timeout_s):
            return b"".join([chunk async for chunk in chunks])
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


async def _limited(request: Request, service: Service) -> AsyncGenerator[bytes, None]:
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
