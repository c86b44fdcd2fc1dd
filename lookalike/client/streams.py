"""The client's side of a frame stream. The server has one frame at a time, so none is sent only to be dropped."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

from lookalike.client.inputs import ImageLike, plain
from lookalike.client.results import FrameFields
from lookalike.client.transport import Transport
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.operations import Fields, Operation
from lookalike.service.tracking.messages import StreamFrame, TrackOptions

type FrameLike = ImageLike | tuple[ImageLike, float]
"""An image, or that and its time in seconds."""
type Track = bool | TrackOptions | dict[str, Any]


class Frame(NamedTuple):
    number: int
    image: ImageLike
    time_s: float


class FrameStream[Reply: FrameFields]:
    def __init__(
        self,
        transport: Transport,
        operation: Operation,
        reply: type[Reply],
        check: Callable[..., Awaitable[Fields]],
        *,
        track: Track,
        fps: float | None,
        live: bool,
    ) -> None:
        """`check` makes the request for an `image`."""
        if fps is not None and not 0 < fps < math.inf:
            raise InvalidRequest(f"must be above 0, not {fps}", "fps")
        options = {} if track is True else None if track is False else plain(track, compress=False)
        self._options = StreamFrame.parse({"track": options}).model_dump(exclude_none=True)
        self._transport, self._operation, self._reply, self._check = transport, operation, reply, check
        self._fps, self._live, self._numbers, self._answered = fps, live, count(), 0

    def taken_from(self, frames: Iterable[FrameLike]) -> Generator[Frame]:
        if isinstance(frames, str | bytes) or getattr(frames, "ndim", 4) < 4:
            raise TypeError("frames must be an iterable of images, not one image or a video's path")
        stamped = (self._stamped(each) for each in frames)
        return _newest(stamped) if self._live else stamped

    async def replies(self, frames: Iterable[FrameLike] | AsyncIterable[FrameLike]) -> AsyncGenerator[Reply]:
        pulled = _Pulled(frames) if isinstance(frames, AsyncIterable) else None
        taken = self.taken_from(pulled or frames)  # type: ignore[arg-type]
        try:
            while frame := await asyncio.to_thread(next, taken, None):
                yield await self.answer(frame)
        finally:
            if pulled:
                pulled.close()
            await self.close()

    async def answer(self, frame: Frame) -> Reply:
        request = await self._check(image=frame.image)
        fields = {"frame_id": frame.number, "time_s": frame.time_s, "request": request} | self._options
        result = await self._transport.send(self._operation, fields)
        own = {"image": frame.image, "dropped_frames": frame.number - self._answered}
        self._answered += 1
        return self._reply.model_validate(result["response"] | result | own, extra="ignore")

    async def close(self) -> None:
        await self._transport.close()

    def _stamped(self, given: FrameLike) -> Frame:
        number = next(self._numbers)
        if isinstance(given, tuple):
            image, time_s = given
            return Frame(number, image, float(time_s))
        return Frame(number, given, number / self._fps if self._fps else time.monotonic())


class _Pulled:
    """An async iterable, for another thread to read."""

    def __init__(self, frames: AsyncIterable[FrameLike]) -> None:
        self._frames, self._loop = aiter(frames), asyncio.get_running_loop()
        self._task: asyncio.Task[Any] | None = None
        self._is_closed = False

    def __iter__(self) -> Iterator[FrameLike]:
        while each := asyncio.run_coroutine_threadsafe(self._next(), self._loop).result():
            yield from each

    def close(self) -> None:
        self._is_closed = True
        if self._task:
            self._task.cancel()

    async def _next(self) -> list[FrameLike]:
        self._task = asyncio.current_task()
        try:
            return [] if self._is_closed else [await anext(self._frames)]
        except StopAsyncIteration:
            return []


def _newest(frames: Iterator[Frame]) -> Generator[Frame]:
    """Reads on its own thread, as fast as frames come, and holds one."""
    held: list[Frame] = []
    failures: list[Exception] = []
    changed, ended = threading.Condition(), threading.Event()

    def read() -> None:
        try:
            for frame in frames:
                if ended.is_set():
                    return
                with changed:
                    held[:] = [frame]
                    changed.notify()
        except Exception as error:  # for the caller's own thread to raise
            failures.append(error)
        finally:
            with changed:
                ended.set()
                changed.notify()

    threading.Thread(target=read, name="lookalike-frames", daemon=True).start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: held or ended.is_set())
                if not held:
                    break
                frame = held.pop()
            yield frame
    finally:
        ended.set()
    if failures:
        raise failures[0]
