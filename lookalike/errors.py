"""What the client raises. All are kinds of `ServiceError`, and the same on every transport."""

from lookalike.client.failures import TimedOut, Unreachable
from lookalike.service.schema.errors import (
    AlreadyExists,
    Fault,
    Forbidden,
    InvalidRequest,
    ModelLoading,
    ModelUnavailable,
    NotFound,
    Overloaded,
    ServiceError,
    ShuttingDown,
    StoreFull,
    StoreReadOnly,
    StoreUnavailable,
    TooLarge,
    TooSlow,
    Unauthenticated,
    UnsupportedMedia,
    VersionMismatch,
)

__all__ = [
    "AlreadyExists", "Fault", "Forbidden", "InvalidRequest", "ModelLoading", "ModelUnavailable", "NotFound",
    "Overloaded", "ServiceError", "ShuttingDown", "StoreFull", "StoreReadOnly", "StoreUnavailable", "TimedOut",
    "TooLarge", "TooSlow", "Unauthenticated", "Unreachable", "UnsupportedMedia", "VersionMismatch",
]  # fmt: skip
