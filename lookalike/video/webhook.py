"""Events sent to a URL, in order, from a thread of their own, so that a dead receiver never holds up a frame."""

import base64
import logging
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx2

log = logging.getLogger(__name__)

MAX_EVENTS, MAX_PICTURE_BYTES = 10_000, 64 * 2**20
"""That may wait. Beyond either, the oldest are dropped."""
TIMEOUT_S = 10
WAITS_S = (0.5, 1, 2, 4, 8, 15, 30, 60, 60, 60, 60)
"""Between the attempts at one event: five minutes in all."""
LAST_WAIT_S = 10
"""At the end, those that wait are dropped once none has been taken for this long."""
PASSING_STATUSES = (408, 425, 429)
"""And any from 500 up."""


@dataclass
class _Moment:
    events: list[dict[str, Any]]
    picture: Callable[[], bytes]
    size: int


class Webhook:
    def __init__(self, url: str) -> None:
        """No message quotes the URL, which often holds a secret."""
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL:
            raise ValueError("--webhook is not a valid URL") from None
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise ValueError("--webhook must start with http:// or https://, and name a host")
        self.dropped = 0
        self._http = httpx2.Client(timeout=TIMEOUT_S)
        self._moments: deque[_Moment] = deque()
        self._unsettled = self._settled = 0
        self._changed, self._closed = threading.Condition(), threading.Event()
        threading.Thread(target=self._work, name="webhook", daemon=True).start()

    def send(self, events: list[dict[str, Any]], picture: Callable[[], bytes], size: int) -> None:
        """`picture` makes their JPEG, and holds `size` bytes until then."""
        with self._changed:
            self._moments.append(_Moment(events, picture, size))
            self._unsettled += len(events)
            held_bytes = sum(each.size for each in self._moments)
            while len(self._moments) > 1 and (self._unsettled > MAX_EVENTS or held_bytes > MAX_PICTURE_BYTES):
                oldest = self._moments.popleft()
                held_bytes -= oldest.size
                self._unsettled -= len(oldest.events)
                self._drop(len(oldest.events), "too many were waiting")
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            try:
                while self._unsettled and self._has_progress():
                    pass
            finally:
                self._closed.set()
                self._changed.notify_all()
                if self._unsettled:
                    self._drop(self._unsettled, "the receiver had not taken them by the end")

    def _has_progress(self) -> bool:
        before = self._settled
        return self._changed.wait_for(lambda: self._settled > before, LAST_WAIT_S)

    def _work(self) -> None:
        with self._http:
            while moment := self._take():
                image = base64.b64encode(moment.picture()).decode()
                for event in moment.events:
                    failure = self._deliver(event | {"image": image})
                    with self._changed:
                        if self._closed.is_set():
                            return
                        self._unsettled, self._settled = self._unsettled - 1, self._settled + 1
                        if failure:
                            self._drop(1, failure)
                        self._changed.notify_all()

    def _take(self) -> _Moment | None:
        with self._changed:
            self._changed.wait_for(lambda: self._moments or self._closed.is_set())
            return None if self._closed.is_set() else self._moments.popleft()

    def _deliver(self, body: dict[str, Any]) -> str | None:
        """Why it failed, if it did."""
        for attempt, wait_s in enumerate((*WAITS_S, 0)):
            try:
                with self._http.stream("POST", self._url, json=body, headers={"idempotency-key": body["id"]}) as reply:
                    status = reply.status_code  # its body, however long, is not read
            except httpx2.HTTPError as error:
                failure = f"the receiver cannot be reached ({type(error).__name__})"
            else:
                if 200 <= status < 300:
                    return None
                failure = f"the receiver answered {status}"
                if status < 500 and status not in PASSING_STATUSES:
                    break
            if not attempt:
                log.warning("Webhook: %s. Trying again", failure)
            if self._closed.wait(wait_s):
                break
        return failure

    def _drop(self, count: int, reason: str) -> None:
        self.dropped += count
        log.error("Webhook: dropped %d, and %d in all, since %s", count, self.dropped, reason)
