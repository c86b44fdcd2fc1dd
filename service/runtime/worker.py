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
import traceback
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

from lookalike.service.runtime import metrics
from lookalike.service.runtime.calls import current_call
from lookalike.service.schema.errors import CallerLeft

TIME_SLICE_S = 0.5
"""A job that has had the model this long goes to the back of the queue."""
FIRST_SLICES = 3
"""Its first turn is so many slices long, so that an ordinary request queues only once, even on a slow CPU."""
MAX_HELD_PIXELS = 64_000_000
"""Of all the images that are being cut into tiles, at 4 bytes each. A larger image is cut alone."""
PIXEL_SLICES, PIXEL_DECODES = 8, 3
"""A job keeps its pixels from those that wait for so many slices with the model, and for at least so many times as long
as it took to decode them, since it must then decode them again."""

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


def wait_for(event: threading.Event) -> None:
    """While other jobs have the turn."""
    job = _current_job.get()
    if job and not event.is_set():
        job.wait_for(event)
    event.wait()


def aside[T](executor: Executor, stage: str, work: Callable[[], T]) -> T:
    """Do `work`, which must not touch the model or its caches, while other jobs have the turn."""
    job = _current_job.get()
    return job.aside(executor, stage, work) if job else work()


def cut_in_turns[Pixels, Tile, Piece](
    count: int, decode: Callable[[], Pixels], tiles: Iterable[Tile], cut: Callable[[Pixels, Tile], Piece]
) -> Generator[Piece]:
    """Cut each tile from the `count` pixels that `decode` gives, once there is room to hold them.

    A long scan drops them now and then for the jobs that wait for room, so that none waits for the whole of another.
    """
    job, left = _current_job.get(), deque(tiles)
    while left:
        with job.holding_pixels(count) if job else nullcontext():
            pixels = decode()
            try:
                yield cut(pixels, left.popleft())
                while left and not (job and job.owes_pixels()):
                    yield cut(pixels, left.popleft())
            except CallerLeft as error:
                traceback.clear_frames(error.__traceback__)  # they would keep the pixels until a garbage collection
                raise
            finally:
                del pixels


class _Line:
    """The jobs that want the model. The lowest ticket is next."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.tickets = itertools.count()
        self.waiting: set[int] = set()
        self.holder: _Job | None = None
        self.held_pixels = 0
        self.wanting_pixels: deque[_Job] = deque()


class _Job:
    def __init__(self, line: _Line, time_slice_s: float) -> None:
        self._line, self._time_slice_s, self._ticket = line, time_slice_s, next(line.tickets)
        self._abandoned, self._lap_start, self._left_s = False, time.perf_counter(), FIRST_SLICES * time_slice_s
        self._since_pixels_s: defaultdict[str, float] = defaultdict(float)
        """The time in each stage since the job last got room for its pixels."""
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

    def wait_for(self, event: threading.Event) -> None:
        self._end_turn()
        while not event.wait(0.1):
            self._stop_if_abandoned()
        self._take_turn()

    @contextmanager
    def holding_pixels(self, count: int) -> Iterator[None]:
        line, count = self._line, min(count, MAX_HELD_PIXELS)

        def has_room() -> bool:  # in order, so that a run of small images cannot keep a giant waiting for ever
            return line.wanting_pixels[0] is self and line.held_pixels + count <= MAX_HELD_PIXELS

        self._end_turn()
        with line.changed:
            line.wanting_pixels.append(self)
            line.changed.wait_for(lambda: self._abandoned or has_room())
            line.wanting_pixels.remove(self)
            line.held_pixels += count
            line.changed.notify_all()
        self._since_pixels_s.clear()
        try:
            self._take_turn()
            yield
        finally:
            with line.changed:
                line.held_pixels -= count
                line.changed.notify_all()

    def owes_pixels(self) -> bool:
        spent_s = self._since_pixels_s
        allowed_s = max(PIXEL_SLICES * self._time_slice_s, PIXEL_DECODES * spent_s["decode"])
        return bool(self._line.wanting_pixels) and spent_s["inference"] >= allowed_s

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
        self._since_pixels_s[stage] += self._lap_start - start
        return self._lap_start - start
