"""From a failed attempt to the error that the caller gets, and whether to try again first."""

import asyncio
import logging
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

from lookalike.client.transport import Transport
from lookalike.service.schema import errors
from lookalike.service.schema.errors import (
    Fault,
    ModelLoading,
    Overloaded,
    ServiceError,
    ShuttingDown,
    StoreFull,
    StoreReadOnly,
    StoreUnavailable,
)
from lookalike.service.schema.operations import Fields, Operation

FIRST_WAIT_S, LONGEST_WAIT_S = 0.1, 2.0
MODEL_WAIT_S = 3600
"""For a server that says that it is fetching a model."""

log = logging.getLogger(__name__)


class Unreachable(ServiceError, ConnectionError):
    """No answer came from a Lookalike server."""


class TimedOut(ServiceError, TimeoutError):
    """The answer did not come within the client's `timeout_s`."""


PASSING = (Overloaded, StoreUnavailable, ShuttingDown, ModelLoading, Unreachable)
"""The same call may succeed later."""
LASTING = (StoreFull, StoreReadOnly)
"""But not these kinds, until someone sees to the store."""

_BY_NAME = {
    name: kind for name, kind in vars(errors).items() if isinstance(kind, type) and issubclass(kind, ServiceError)
}


class Failure(Exception):
    def __init__(self, error: ServiceError, *, sent: bool = True, retry_after_s: float = 0) -> None:
        self.error, self.retry_after_s = error, retry_after_s
        self.may_have_applied = sent and not isinstance(error, (Overloaded, *LASTING))


def refusal(headers: Mapping[str, str], detail: str, unnamed: type[ServiceError]) -> Failure:
    """`unnamed` is the kind of error if the answer names none, as one from a proxy does not."""
    kind = _BY_NAME.get(headers.get("x-error", ""), unnamed)
    field = unquote(headers.get("x-error-field", "")) or None
    error = Fault() if kind is Fault else kind(detail.removeprefix(f"{field}: "), field)
    return Failure(error, retry_after_s=_seconds(headers.get("retry-after", "0")))


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


class Retrying:
    """A transport that tries again for up to `retry_s`, where that is safe."""

    def __init__(self, transport: Transport, retry_s: float) -> None:
        self._transport, self._retry_s = transport, retry_s
        self._has_answered, self._told, self._quiet_until = False, "", 0.0

    async def send(self, operation: Operation, request: Fields) -> Fields:
        deadline, backoff_s, is_loading = None, FIRST_WAIT_S, False
        # A second attempt would take the first one's change for someone else's.
        repeatable = operation.repeatable and request.get("if_version") is None
        while True:
            try:
                reply = await self._transport.send(operation, request)
            except Failure as failure:
                if isinstance(failure.error, ModelLoading) and self._retry_s:
                    self._tell_of_wait(failure)
                    if not is_loading:
                        deadline, is_loading = time.monotonic() + max(self._retry_s, MODEL_WAIT_S), True
                deadline = deadline or time.monotonic() + self._retry_s
                # The random part keeps callers who were refused together from coming back together.
                wait_s = max(failure.retry_after_s, 0) + random.uniform(backoff_s / 2, backoff_s)
                in_doubt = failure.may_have_applied and not repeatable
                if not self._may_pass(failure) or in_doubt or time.monotonic() + wait_s > deadline:
                    if in_doubt and isinstance(failure.error, (*PASSING, TimedOut)):
                        failure.error.add_note("The change may have been made. Read the set before repeating it.")
                    raise failure.error from None
                await asyncio.sleep(wait_s)
                backoff_s = min(2 * backoff_s, LONGEST_WAIT_S)
            else:
                self._has_answered = True
                return reply

    async def close(self) -> None:
        await self._transport.close()

    def _tell_of_wait(self, failure: Failure) -> None:
        """Once for each step of the download, however many calls are waiting."""
        if failure.error.reason != self._told and time.monotonic() >= self._quiet_until:
            self._told, self._quiet_until = failure.error.reason, time.monotonic() + failure.retry_after_s
            log.warning("Waiting for the server: %s", self._told.removesuffix("; try again"))

    def _may_pass(self, failure: Failure) -> bool:
        if not isinstance(failure.error, Unreachable):
            self._has_answered = True
        elif not self._has_answered and not failure.retry_after_s:
            return False  # more likely a wrong address than a restart
        return isinstance(failure.error, PASSING) and not isinstance(failure.error, LASTING)
