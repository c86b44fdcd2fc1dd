"""The same calls without `await`. They run on an event loop in another thread, so they work inside a notebook's."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Generator, Iterable
from contextlib import closing
from functools import wraps
from typing import Any, Concatenate, Self

from lookalike.client.calls import AsyncClient, Connection
from lookalike.client.results import FrameFields, FrameResult, InteractionFrameResult
from lookalike.client.set_writer import CLEAN_UP_S
from lookalike.client.streams import FrameLike, FrameStream, Track
from lookalike.service.schema import operations

_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process id, since a fork leaves the loop's thread behind."""


def _blocking[**P, T](
    call: Callable[Concatenate[Connection, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], T]:
    @wraps(call)
    def wait(client: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        loop = _loop()
        if client._loop not in (None, loop):
            raise RuntimeError("this Client was used before the process forked; make a new one in each process")
        client._loop = loop
        work, ended = call(client, *args, **kwargs), threading.Event()

        async def run() -> T:
            try:
                return await work
            finally:
                ended.set()

        future = asyncio.run_coroutine_threadsafe(run(), loop)
        try:
            return future.result()
        finally:
            # After Ctrl-C the work stops too, and must clean up before the client is closed or the process ends.
            if future.cancel():
                ended.wait(CLEAN_UP_S)

    return wait


def _loop() -> asyncio.AbstractEventLoop:
    if os.getpid() not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(os.getpid(), loop) is loop:  # another thread may have got here too
            threading.Thread(target=loop.run_forever, name="lookalike-client", daemon=True).start()
    return _loops[os.getpid()]


class Client(Connection):
    """Lookalike's calls. Boxes are [x1, y1, x2, y2] in pixels of the upright image. Threads may share one client."""

    _loop: asyncio.AbstractEventLoop | None = None

    detect = _blocking(AsyncClient.detect)
    interactions = _blocking(AsyncClient.interactions)
    segment = _blocking(AsyncClient.segment)
    get_model = _blocking(AsyncClient.get_model)
    list_prompt_sets = _blocking(AsyncClient.list_prompt_sets)
    get_prompt_set = _blocking(AsyncClient.get_prompt_set)
    put_prompt_set = _blocking(AsyncClient.put_prompt_set)
    add_examples = _blocking(AsyncClient.add_examples)
    update_prompt_set = _blocking(AsyncClient.update_prompt_set)
    delete_example = _blocking(AsyncClient.delete_example)
    delete_prompt_set = _blocking(AsyncClient.delete_prompt_set)
    get_image = _blocking(AsyncClient.get_image)
    put_thresholds = _blocking(AsyncClient.put_thresholds)
    suggest_thresholds = _blocking(AsyncClient.suggest_thresholds)
    export_prompt_set = _blocking(AsyncClient.export_prompt_set)
    import_prompt_set = _blocking(AsyncClient.import_prompt_set)
    close = _blocking(AsyncClient.close)

    def stream(
        self,
        frames: Iterable[FrameLike],
        *,
        track: Track = False,
        fps: float | None = None,
        live: bool = False,
        **request: Any,
    ) -> Generator[FrameResult]:
        """`detect` on each frame, over gRPC. With `live`, only the newest is taken. `fps` times a recording."""
        stream = self._stream(operations.DETECT, FrameResult, request, track, fps, live)
        return self._replies(stream, frames)

    def stream_interactions(
        self,
        frames: Iterable[FrameLike],
        *,
        track: Track = False,
        fps: float | None = None,
        live: bool = False,
        **request: Any,
    ) -> Generator[InteractionFrameResult]:
        """Like `stream`, with the arguments of `interactions`."""
        stream = self._stream(operations.DETECT_INTERACTIONS, InteractionFrameResult, request, track, fps, live)
        return self._replies(stream, frames)

    def _replies[Reply: FrameFields](self, stream: FrameStream[Reply], frames: Iterable[FrameLike]) -> Generator[Reply]:
        answer = _blocking(lambda _, frame: stream.answer(frame))
        try:
            with closing(stream.taken_from(frames)) as taken:
                for frame in taken:
                    yield answer(self, frame)
        finally:
            # Not awaited: the garbage collector may get here on the loop's own thread, or once that has ended.
            _loop().call_soon_threadsafe(lambda: asyncio.ensure_future(stream.close()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
