"""Every error that a caller can get, with its status on each transport."""

from typing import ClassVar

from pydantic import ValidationError

MAX_QUOTED_CHARS = 80
MAX_REPORTED_FIELDS = 5


class ServiceError(Exception):
    """The message is shown to the caller. It names the field, the value and the limit."""

    http_status: ClassVar[int]
    grpc_status: ClassVar[str]


class InvalidRequest(ServiceError, ValueError):
    http_status, grpc_status = 422, "INVALID_ARGUMENT"


class UnsupportedMedia(InvalidRequest):
    http_status, grpc_status = 415, "INVALID_ARGUMENT"


class TooLarge(InvalidRequest):
    http_status, grpc_status = 413, "INVALID_ARGUMENT"


class NotFound(ServiceError):
    http_status, grpc_status = 404, "NOT_FOUND"


class Overloaded(ServiceError):
    http_status, grpc_status = 429, "RESOURCE_EXHAUSTED"


class StoreUnavailable(ServiceError):
    http_status, grpc_status = 503, "UNAVAILABLE"


def quoted(value: object) -> str:
    """A caller's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= MAX_QUOTED_CHARS else text[:MAX_QUOTED_CHARS] + "..."


def describe(error: ValidationError) -> str:
    """A validation failure as one line: `examples[0].box: what is wrong (got ...)`."""
    problems = []
    for problem in error.errors(include_url=False)[:MAX_REPORTED_FIELDS]:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
        text = problem["msg"].removeprefix("Value error, ")
        if path and problem["type"] not in ("missing", "too_long"):
            text += f" (got {quoted(problem['input'])})"
        problems.append(f"{path.lstrip('.')[:MAX_QUOTED_CHARS]}: {text}" if path else text)
    if error.error_count() > MAX_REPORTED_FIELDS:
        problems.append(f"and {error.error_count() - MAX_REPORTED_FIELDS} more")
    return "; ".join(problems)
