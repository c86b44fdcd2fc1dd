"""Request bodies, as JSON or as a multipart upload, read up to a limit."""

import asyncio
import json
from collections.abc import AsyncGenerator
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from lookalike.service.errors import InvalidRequest, TooLarge, quoted
from lookalike.service.messages import MAX_IMAGES_PER_REQUEST, DetectRequest, ExampleImages

MAX_JSON_VALUES = 1_000_000
"""Parsed values take far more memory than their text. This is room for a full prompt set."""
MAX_FORM_PARTS = 2 * MAX_IMAGES_PER_REQUEST

Part = tuple[str, str | bytes]
"""A form field's name, and its text or its uploaded bytes."""


async def read_detect_request(request: Request, max_bytes: int) -> DetectRequest:
    body = await _read(request, max_bytes)
    return await asyncio.to_thread(
        lambda: DetectRequest.parse(_json_object(body) if isinstance(body, bytes) else _detect_fields(body))
    )


async def read_example_images(request: Request, max_bytes: int) -> ExampleImages:
    body = await _read(request, max_bytes)
    return await asyncio.to_thread(
        lambda: ExampleImages.parse(_json_object(body) if isinstance(body, bytes) else _example_image_fields(body))
    )


def _detect_fields(parts: list[Part]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in parts:
        if name in fields:
            raise InvalidRequest(f"the form has more than one {quoted(name)} field")
        fields[name] = _json(value, name) if name == "examples" and value else value
    return {name: value for name, value in fields.items() if value != ""}  # forms send unfilled fields as empty


def _example_image_fields(parts: list[Part]) -> dict[str, Any]:
    """The first `image` goes with the first `examples`, and so on."""
    images, examples = ([value for name, value in parts if name == wanted] for wanted in ("image", "examples"))
    if not images or len(images) != len(examples) or len(parts) != 2 * len(images):
        names = quoted([name for name, _ in parts])
        raise InvalidRequest(f"the form must have an `examples` field for each `image` and no other; it has {names}")
    pairs = zip(images, examples, strict=True)
    return {"images": [{"image": image, "examples": _json(text, "examples")} for image, text in pairs]}


async def _read(request: Request, max_bytes: int) -> bytes | list[Part]:
    chunks = _limited(request, max_bytes)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return b"".join([chunk async for chunk in chunks])
    parser = MultiPartParser(
        request.headers, chunks, max_files=MAX_FORM_PARTS, max_fields=MAX_FORM_PARTS, max_part_size=max_bytes
    )
    parser.spool_max_size = max_bytes  # photos stay in memory, and out of the temporary directory
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        if isinstance(error, TooLarge):
            raise
        raise InvalidRequest(f"the multipart body cannot be read: {error}") from error
    try:
        return [
            (name, await part.read() if isinstance(part, UploadFile) else part) for name, part in form.multi_items()
        ]
    finally:
        await form.close()


async def _limited(request: Request, max_bytes: int) -> AsyncGenerator[bytes, None]:
    declared, received = int(request.headers.get("content-length", 0)), 0
    if declared > max_bytes:
        raise TooLarge(f"the body has {declared:,} bytes; the limit is {max_bytes:,}")
    async for chunk in request.stream():
        received += len(chunk)
        if received > max_bytes:
            raise TooLarge(f"the body has more than the limit of {max_bytes:,} bytes")
        yield chunk


def _json_object(body: bytes) -> dict[str, Any]:
    fields = _json(body, "the body")
    if not isinstance(fields, dict):
        raise InvalidRequest(f"the body must be a JSON object, not {quoted(fields)}")
    return fields


def _json(text: str | bytes, what: str) -> Any:
    data = text.encode() if isinstance(text, str) else text
    if sum(map(data.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
        raise TooLarge(f"{what} has more than the limit of {MAX_JSON_VALUES:,} JSON values")
    try:
        return json.loads(data)
    except RecursionError:
        raise InvalidRequest(f"{what} is nested too deeply") from None
    except ValueError as error:
        raise InvalidRequest(f"{what} is not valid JSON: {error}. It starts with {quoted(text[:40])}") from None
