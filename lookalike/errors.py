"""What the client raises. All are kinds of `ServiceError`, and the same on every transport."""

from lookalike.client.failures import TimedOut, Unreachable
from lookalike.service.schema.errors import (
    AlreadyExists,
    Fault,
    Forbidden,
    InvalidRequest,
    NotFound,
    Overloaded,
    ServiceError,
    ShuttingDown,
    StoreUnavailable,
    TooLarge,
    TooSlow,
    Unauthenticated,
    UnsupportedMedia,
)

__all__ = [
    "AlreadyExists", "Fault", "Forbidden", "InvalidRequest", "NotFound", "Overloaded", "ServiceError", "ShuttingDown",
    "StoreUnavailable", "TimedOut", "TooLarge", "TooSlow", "Unauthenticated", "Unreachable", "UnsupportedMedia",
]  # fmt: skip
