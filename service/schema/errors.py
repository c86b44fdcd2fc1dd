"""Every error that a caller can get, with its status on each transport."""

from typing import ClassVar
from urllib.parse import quote


class ServiceError(Exception):
    """The message is shown to the caller. It names the field, the value and the limit."""

    http_status: ClassVar[int]
    grpc_status: ClassVar[str]
    headers: ClassVar[dict[str, str]] = {}

    def __init__(self, reason: str = "", field: str | None = None) -> None:
        super().__init__(reason)
        self.field = field
        """The part of the request that is at fault, such as `images[1].examples[0].box`, if one is."""
        self.reason = reason
        """The message without the field."""

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason

    def reply_headers(self) -> dict[str, str]:
        """HTTP headers, or gRPC trailing metadata. `x-error` tells apart the errors that share a status."""
        field = {"x-error-field": quote(self.field, safe="[]", errors="replace")} if self.field else {}
        return self.headers | {"x-error": type(self).__name__} | field


class InvalidRequest(ServiceError, ValueError):
    http_status, grpc_status = 422, "INVALID_ARGUMENT"


class UnsupportedMedia(InvalidRequest):
    http_status, grpc_status = 415, "INVALID_ARGUMENT"


class TooLarge(InvalidRequest):
    http_status, grpc_status = 413, "INVALID_ARGUMENT"


class Unauthenticated(ServiceError):
    http_status, grpc_status = 401, "UNAUTHENTICATED"
    headers: ClassVar = {"www-authenticate": "Bearer"}


class Forbidden(ServiceError):
    http_status, grpc_status = 403, "PERMISSION_DENIED"


class TooSlow(ServiceError):
    http_status, grpc_status = 408, "DEADLINE_EXCEEDED"


class NotFound(ServiceError):
    http_status, grpc_status = 404, "NOT_FOUND"


class AlreadyExists(ServiceError):
    http_status, grpc_status = 412, "ALREADY_EXISTS"


class VersionMismatch(ServiceError):
    http_status, grpc_status = 412, "ABORTED"


class Overloaded(ServiceError):
    http_status, grpc_status = 429, "RESOURCE_EXHAUSTED"
    headers: ClassVar = {"retry-after": "1"}


class StoreUnavailable(ServiceError):
    http_status, grpc_status = 503, "UNAVAILABLE"
    headers: ClassVar = {"retry-after": "1"}


class StoreFull(StoreUnavailable):
    """Nothing was changed. Sets can still be read and deleted."""

    headers: ClassVar = {}


class StoreReadOnly(StoreUnavailable):
    """Nothing was changed. Sets can still be read."""

    headers: ClassVar = {}


class ShuttingDown(ServiceError):
    http_status, grpc_status = 503, "UNAVAILABLE"
    headers: ClassVar = {"retry-after": "1"}


class ModelLoading(ServiceError):
    """A model that only some requests need is being fetched."""

    http_status, grpc_status = 503, "UNAVAILABLE"
    headers: ClassVar = {"retry-after": "5"}


class ModelUnavailable(ServiceError):
    """It could not be fetched."""

    http_status, grpc_status = 503, "UNAVAILABLE"


class CallerLeft(ServiceError):
    """Only logs and metrics see this one."""

    http_status, grpc_status = 499, "CANCELLED"


class Fault(ServiceError):
    """Stands in for any other exception, whose text is for the log alone."""

    http_status, grpc_status = 500, "INTERNAL"

    def __init__(self) -> None:
        super().__init__("the service failed; its log has the cause")
