"""Runs the model's work off the event loop, one job at a time, in an order that is fair to small requests.

A job is plain blocking code with a thread of its own. It runs only while it has the turn, so the detector needs no
locks. It lets others in at two kinds of points: before a call of the network, and while it waits `aside`. Requests are
never batched together: one inference already fills the cores, and int8 scales would be shared between them.
"""

import asyncio
import contextvars
import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext

from lookalike.service.runtime import metrics
from lookalike.service.runtime.calls import current_call
from lookalike.service.schema.errors import CallerLeft

TIME_SLICE_S = 0.5
"""A job that has had the model this long goes to the back of the queue."""
FIRST_SLICES = 3
"""Its first turn is so many slices long, so that an ordinary request queues only once, even on a slow CPU."""
MAX_HELD_PIXELS = 64_000_000
"""Of all the images that are being cut into tiles, at 4 bytes each. A larger image is cut alone."""

_current_job: contextvars.ContextVar[_Job | None] = contextvars.ContextVar("current_job", default=None)


class Worker:
    def __init__(self, max_jobs: int, time_slice_s: float = TIME_SLICE_S) -> None:
        self._threads = ThreadPoolExecutor(max_jobs, thread_name_prefix="job")
        self._line, self._time_slice_s = _Line(), time_slice_s

    async def run[T](self, work: Callable[[], T]) -> T:
        """If this is cancelled, `work` never starts, or else stops before its next call of the network."""
        job = _Job(self._line, self._time_slice_s)
        try:
            return await asyncio.wrap_future(self._threads.submit(contextvars.copy_context().run, job.run, work))
        except asyncio.CancelledError:
            job.abandon()
            raise


def before_network_call(stage: str, rows: int) -> None:
    """Does nothing outside a job, so that the engine also runs by itself."""
    if job := _current_job.get():
        job.pause_if_due()
        metrics.BATCH_SIZE.labels(stage).observe(rows)


def aside[T](executor: Executor, stage: str, work: Callable[[], T]) -> T:
    """Do `work`, which must not touch the model or its caches, while other jobs have the turn."""
    job = _current_job.get()
    return job.aside(executor, stage, work) if job else work()


def holding_pixels(count: int) -> AbstractContextManager[None]:
    """Wait, without the turn, until so many more decoded pixels may be held. A job holds one lot at a time."""
    job = _current_job.get()
    return job.holding_pixels(count) if job else nullcontext()


class _Line:
    """The jobs that want the model. The lowest ticket is next."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.tickets = itertools.count()
        self.waiting: set[int] = set()
        self.holder: _Job | None = None
        self.held_pixels = 0
        self.wanting_pixels: set[int] = set()


class _Job:
    def __init__(self, line: _Line, time_slice_s: float) -> None:
        self._line, self._time_slice_s, self._ticket = line, time_slice_s, next(line.tickets)
        self._abandoned, self._lap_start, self._left_s = False, time.perf_counter(), FIRST_SLICES * time_slice_s
        call = current_call.get()
        self._stage_s = call.stage_s if call else defaultdict(float)

    def run[T](self, work: Callable[[], T]) -> T:
        _current_job.set(self)
        try:
            self._take_turn()
            return work()
        finally:
            self._end_turn()

    def abandon(self) -> None:
        with self._line.changed:
            self._abandoned = True
            self._line.changed.notify_all()

    def pause_if_due(self) -> None:
        self._stop_if_abandoned()
        if time.perf_counter() - self._lap_start >= self._left_s:
            self._end_turn()
            self._ticket, self._left_s = next(self._line.tickets), self._time_slice_s
            self._take_turn()

    def aside[T](self, executor: Executor, stage: str, work: Callable[[], T]) -> T:
        def timed() -> T:
            self._lap("queue")
            self._stop_if_abandoned()
            try:
                return work()
            finally:
                self._lap(stage)

        self._end_turn()
        try:
            return executor.submit(timed).result()
        finally:
            self._take_turn()  # with the same ticket, so that nobody queues twice

    @contextmanager
    def holding_pixels(self, count: int) -> Iterator[None]:
        line, count = self._line, min(count, MAX_HELD_PIXELS)

        def has_room() -> bool:  # in order, so that a run of small images cannot keep a giant waiting for ever
            return min(line.wanting_pixels) == self._ticket and line.held_pixels + count <= MAX_HELD_PIXELS

        self._end_turn()
        with line.changed:
            line.wanting_pixels.add(self._ticket)
            line.changed.wait_for(lambda: self._abandoned or has_room())
            line.wanting_pixels.remove(self._ticket)
            line.held_pixels += count
            line.changed.notify_all()
        try:
            self._take_turn()
            yield
        finally:
            with line.changed:
                line.held_pixels -= count
                line.changed.notify_all()

    def _take_turn(self) -> None:
        line = self._line
        with line.changed:
            line.waiting.add(self._ticket)
            line.changed.wait_for(
                lambda: self._abandoned or (line.holder is None and min(line.waiting) == self._ticket)
            )
            line.waiting.remove(self._ticket)
            self._stop_if_abandoned()
            line.holder = self
        self._lap("queue")

    def _end_turn(self) -> None:
        with self._line.changed:
            if self._line.holder is self:
                self._left_s -= self._lap("inference")
                self._line.holder = None
            self._line.changed.notify_all()  # also if this job only left the line, which may make another the first

    def _stop_if_abandoned(self) -> None:
        if self._abandoned:
            raise CallerLeft

    def _lap(self, stage: str) -> float:
        start, self._lap_start = self._lap_start, time.perf_counter()
        self._stage_s[stage] += self._lap_start - start
        return self._lap_start - start
