"""`lookalike watch`: a line of JSON for each frame. Of a live source, only the newest frame is taken."""

import json
import logging
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal, NamedTuple

from lookalike.client.blocking import Client
from lookalike.client.notices import warn
from lookalike.service.schema.errors import ModelLoading, Overloaded, ServiceError
from lookalike.service.tracking.stillness import Stillness
from lookalike.video.asking import Answer, Asker, Line, Question
from lookalike.video.following import Follower, Tracking
from lookalike.video.source import Frame, Video, VideoError
from lookalike.whole_files import unwinding_on_sigterm

log = logging.getLogger(__name__)

PAUSE_S = 1
"""Before a live source or the server is tried again. It is what the server's Retry-After asks for."""
LIVE_TIMEOUT_S = 30


@dataclass(frozen=True, kw_only=True)
class WatchJob:
    """`lookalike watch --help` describes the fields."""

    connection: dict[str, Any]
    """The client's arguments."""
    question: Question
    tracking: Tracking | None
    skips_still: bool
    when: Literal["always", "found", "changed", "events"]
    frames: Literal["auto", "every", "newest"]
    stride: int
    max_frames: int | None
    concurrency: int


def watch(video: Video, job: WatchJob) -> bool:
    """Returns whether a part of a recording was lost to damage, or an alert was not delivered."""
    live = not video.is_recording if job.frames == "auto" else job.frames == "newest"
    connection = job.connection
    if live:  # a frame that has failed is stale, and a newer one is sent in its place
        connection = {"timeout_s": LIVE_TIMEOUT_S} | connection | {"retry_s": 0}
    with unwinding_on_sigterm(), Client(**connection) as client, ExitStack() as stack:
        asker = stack.enter_context(closing(Asker(client, job.question, tracks=job.tracking is not None)))
        follower = stack.enter_context(closing(Follower(job.tracking, video.name))) if job.tracking else None
        results = stack.enter_context(closing((_live if live else _recorded)(video, asker, job)))
        for line in _worth_printing(_lines(islice(results, job.max_frames), follower), job.when):
            print(json.dumps(line), flush=True)
    for problem in [] if live else sorted(video.problems):
        log.error("%s: %s", video.name, problem)
    return (not live and bool(video.problems)) or bool(follower and follower.dropped_alerts)


class _Result(NamedTuple):
    frame: Frame
    clock_s: float
    answer: Answer
    extras: Line


def _lines(results: Iterator[_Result | Line], follower: Follower | None) -> Iterator[Line]:
    for result in results:
        if not isinstance(result, _Result):
            yield result
            continue
        frame, clock_s, answer, extras = result
        moment = {"frame": frame.number, "time_s": None if frame.time_s is None else round(frame.time_s, 3)}
        line = extras | moment | answer.fields
        yield follower.follow(frame, clock_s, answer, line) if follower else line


def _worth_printing(lines: Iterator[Line], when: str) -> Iterator[Line]:
    """An event or an error is always printed, and so is the first result after an error."""
    last_counts, has_warned = None, False
    for line in lines:
        counts = line.get("counts")
        if line.get("warnings") and not has_warned:  # or a misspelt name would pass for a quiet scene
            warn(line["warnings"])
            has_warned = True
        is_found = any((counts or {}).values())
        if "totals" in line:
            counts = {label: count for label, count in line["totals"]["present"].items() if count}
        wanted = {"always": True, "found": is_found, "changed": counts != last_counts, "events": False}[when]
        if wanted or line.get("events") or "error" in line or "recovered" in line:
            yield line
        last_counts = counts


def _recorded(video: Video, asker: Asker, job: WatchJob) -> Generator[_Result | Line]:
    def oldest() -> _Result:
        frame, clock_s, answer, is_still = pending.popleft()
        return _Result(frame, clock_s, answer.result(), {"still": True} if is_still else {})

    pending: deque[tuple[Frame, float, Future[Answer], bool]] = deque()
    stillness = Stillness()
    with ThreadPoolExecutor(job.concurrency) as pool:
        try:
            for frame in islice(video.frames(live=False), 0, None, job.stride):
                clock_s = _own_clock_s(video, frame)
                if not (is_still := job.skips_still and stillness.is_still(frame.image, clock_s)):
                    asker.learn_from_first(frame)
                    answer = pool.submit(asker.ask, frame)
                pending.append((frame, clock_s, answer, is_still))
                if len(pending) == job.concurrency:
                    yield oldest()
        except VideoError as error:
            video.problems.add(error.reason)
        while pending:
            yield oldest()


def _live(video: Video, asker: Asker, job: WatchJob) -> Generator[_Result | Line]:
    """Once a frame has been answered, no failure ends this. Each spell of failure gives one line."""
    has_answered, failing, stillness = False, None, Stillness()
    with closing(_NewestFrame(video, job.stride)) as newest:
        asker.client.get_model()  # a model in this process loads now, and not while a frame waits
        while (item := newest.take()) is not None:
            try:
                if isinstance(item, Exception):
                    raise item
                frame, arrived = item
                # A camera's own clock starts again with each connection, and Motion JPEG has none.
                clock_s = arrived if video.can_reopen and not video.is_recording else _own_clock_s(video, frame)
                if not (is_still := job.skips_still and stillness.is_still(frame.image, clock_s)):
                    asker.learn_from_first(newest.first or frame)
                    answer = asker.ask(frame)
            except (ServiceError, VideoError) as error:
                if not has_answered and not isinstance(error, (Overloaded, ModelLoading)):
                    raise
                if type(error) is not failing:
                    failing = type(error)
                    log.warning("%s. Trying again", error)
                    yield {"time": _timestamp(0), "error": str(error)}
                stillness = Stillness()
                time.sleep(PAUSE_S)
                continue
            delay_s = time.monotonic() - arrived
            extras = {"time": _timestamp(delay_s), "delay_s": round(delay_s, 3), "dropped_frames": newest.dropped}
            extras |= {name: True for name, is_so in (("recovered", failing), ("still", is_still)) if is_so}
            yield _Result(frame, clock_s, answer, extras)
            has_answered, failing = True, None


def _own_clock_s(video: Video, frame: Frame) -> float:
    return frame.number / video.rate if frame.time_s is None else frame.time_s


def _timestamp(seconds_ago: float) -> str:
    return datetime.fromtimestamp(time.time() - seconds_ago, UTC).isoformat(timespec="milliseconds")


class _NewestFrame:
    """Reads on its own thread, as fast as frames come, and holds one. So nothing queues, here or in the source."""

    def __init__(self, video: Video, stride: int) -> None:
        self.dropped = 0
        self.first: Frame | None = None
        """Kept for the examples that are drawn on it."""
        self._video, self._stride = video, stride
        self._item: tuple[Frame, float] | Exception | None = None
        self._changed, self._ended = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._read, name="video", daemon=True)
        self._thread.start()

    def take(self) -> tuple[Frame, float] | Exception | None:
        """A frame and when it arrived, or what keeps frames from coming, or None at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self._ended.is_set())
            item, self._item = self._item, None
            return item

    def close(self) -> None:
        self._ended.set()
        self._thread.join(PAUSE_S)

    def _put(self, item: tuple[Frame, float] | Exception) -> None:
        with self._changed:
            self.dropped += isinstance(self._item, tuple)
            self._item = item
            self._changed.notify()

    def _read(self) -> None:
        try:
            reopening = False
            while not reopening or (self._video.can_reopen and not self._ended.wait(PAUSE_S)):
                try:
                    if reopening:
                        self._video.open()
                    self._read_to_end()
                    if self._video.can_reopen:
                        raise VideoError("has ended", self._video.name)
                except VideoError as error:
                    self._put(error)
                reopening = True
        except Exception as error:  # or the command would end as if the source had
            self._put(error)
        finally:
            with self._changed:
                self._ended.set()
                self._changed.notify()

    def _read_to_end(self) -> None:
        start = time.monotonic()
        for frame in islice(self._video.frames(live=True), 0, None, self._stride):
            # A recording is played at its own speed.
            due_in_s = start + (frame.time_s or 0) - time.monotonic() if self._video.is_recording else 0
            if self._ended.wait(max(due_in_s, 0)):
                return
            self.first = self.first or frame
            self._put((frame, time.monotonic()))
