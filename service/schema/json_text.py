"""JSON from a caller, parsed within limits."""

import json
from typing import Any

from lookalike.quoting import quoted
from lookalike.service.schema.errors import InvalidRequest, TooLarge
from lookalike.service.schema.messages import MAX_VALUES

MAX_JSON_DEPTH = 16


def parse_json(text: str | bytes, what: str) -> Any:
    data = text.encode() if isinstance(text, str) else text
    if sum(map(data.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise TooLarge(f"{what} has more than the limit of {MAX_VALUES:,} JSON values")
    too_deep = InvalidRequest(f"{what} is nested more deeply than the limit of {MAX_JSON_DEPTH} levels")
    try:
        value = json.loads(data)
    except RecursionError:
        raise too_deep from None
    except UnicodeDecodeError:
        raise InvalidRequest(
            f"{what} is not valid JSON: it is not UTF-8 text. Send an image as base64 in JSON, or as a form with no "
            "other Content-Type (curl -F image=@photo.jpg)"
        ) from None
    except ValueError as error:
        raise InvalidRequest(f"{what} is not valid JSON: {error}. It starts with {quoted(text[:40])}") from None
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        level = [child for parent in level for child in _children(parent) if isinstance(child, dict | list)]
    if level:
        raise too_deep
    return value


def parse_json_object(text: str | bytes, what: str) -> dict[str, Any]:
    fields = parse_json(text, what)
    if not isinstance(fields, dict):
        raise InvalidRequest(f"{what} must be a JSON object, not {quoted(fields)}")
    return fields


def _children(value: object) -> list[object]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
