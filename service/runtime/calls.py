"""One request from arrival to answer, on either transport: its id, its timings, its metrics and its log line."""

import asyncio
import logging
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lookalike.service.runtime import metrics
from lookalike.service.schema.errors import CallerLeft, Fault, ServiceError

log = logging.getLogger(__name__)

REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")

current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)


class Call:
    def __init__(self, transport: str, operation: str, offered_id: object = None) -> None:
        self.transport, self.operation = transport, operation
        self.id = offered_id if isinstance(offered_id, str) and REQUEST_ID.fullmatch(offered_id) else uuid.uuid4().hex
        self.status = 200
        """As an HTTP status on both transports, so that one query covers them."""
        self.stage_s: defaultdict[str, float] = defaultdict(float)

    def headers(self) -> dict[str, str]:
        timings = ", ".join(f"{stage};dur={1000 * seconds:.1f}" for stage, seconds in self.stage_s.copy().items())
        return {"x-request-id": self.id} | ({"server-timing": timings} if timings else {})

    @contextmanager
    def observed(self) -> Iterator[None]:
        """Any exception but a cancellation leaves this as a `ServiceError`."""
        token, start = current_call.set(self), time.perf_counter()
        failure: type[ServiceError] | None = None
        try:
            yield
        except ServiceError as error:
            failure = type(error)
            raise
        except asyncio.CancelledError:
            failure = CallerLeft
            raise
        except Exception as error:
            failure = Fault
            log.exception("%s failed", self.operation)
            raise Fault from error
        finally:
            self._record(time.perf_counter() - start, failure)
            current_call.reset(token)

    def _record(self, duration_s: float, failure: type[ServiceError] | None) -> None:
        status, stage_s = failure.http_status if failure else self.status, self.stage_s.copy()
        metrics.REQUESTS.labels(self.transport, self.operation, status).inc()
        if failure:
            metrics.ERRORS.labels(self.transport, failure.__name__).inc()
        elif status < 400:
            metrics.REQUEST_SECONDS.labels(self.transport, self.operation).observe(duration_s)
        for stage, seconds in stage_s.items():
            metrics.STAGE_SECONDS[stage].observe(seconds)
        if status < 400 and self.operation in ("health", "metrics", "progress"):
            return  # they come every few seconds, and would drown the rest
        # Only the kind of an error: its message may quote what the caller sent.
        fields: dict[str, object] = {"transport": self.transport, "operation": self.operation, "status": status}
        fields |= {"error": failure.__name__} if failure else {}
        fields |= {f"{stage}_ms": round(1000 * s, 1) for stage, s in (stage_s | {"duration": duration_s}).items()}
        level = logging.WARNING if status >= 500 else logging.INFO
        text = "%s %s: %d in %.0f ms"
        log.log(level, text, self.transport, self.operation, status, 1000 * duration_s, extra={"fields": fields})
