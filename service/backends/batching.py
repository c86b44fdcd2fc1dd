"""Gathers the calls that are waiting into batches, on one thread that owns the device."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

Wait = Callable[[], object]
"""Returns once a batch's results may be read."""

IN_FLIGHT = 2
"""One batch runs while the next is put together and queued behind it. More would only make batches smaller."""


class _Call[Item](NamedTuple):
    kind: Hashable
    item: Item
    reply: Future


class Batcher[Item, Result]:
    """The oldest call goes next, with any others of its kind. No call ever waits for a batch to fill."""

    def __init__(self, launch: Callable[[Sequence[Item]], tuple[Sequence[Result], Wait]]) -> None:
        self._launch, self._thread = launch, ThreadPoolExecutor(1, thread_name_prefix="batches")
        self._lock = threading.Lock()
        self._waiting: list[_Call[Item]] = []
        self._in_flight: deque[Wait] = deque()

    def run(self, item: Item, kind: Hashable, most: int) -> Result:
        """`item` may share a batch of up to `most` with items of the same `kind`."""
        call = _Call(kind, item, Future())
        with self._lock:
            self._waiting.append(call)
        self._thread.submit(self._next_batch, call, most)
        result, wait = call.reply.result()
        wait()
        return result

    def _next_batch(self, first: _Call[Item], most: int) -> None:
        if first.reply.done():  # it went with an older call
            return
        try:
            if len(self._in_flight) == IN_FLIGHT:
                self._in_flight.popleft()()
        finally:
            with self._lock:
                alike = [call for call in self._waiting if call is not first and call.kind == first.kind]
                batch = [first, *alike[: most - 1]]
                taken = {call.reply for call in batch}
                self._waiting = [call for call in self._waiting if call.reply not in taken]
            self._start(batch)

    def _start(self, batch: Sequence[_Call[Item]]) -> None:
        try:
            results, wait = self._launch([call.item for call in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0].reply.set_exception(error)
                return
        else:
            self._in_flight.append(wait)
            for call, result in zip(batch, results, strict=True):
                call.reply.set_result((result, wait))
            return
        for call in batch:  # a bad item fails alone, and a batch that was too large for the memory does not fail at all
            self._start([call])
