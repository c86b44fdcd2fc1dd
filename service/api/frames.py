"""The waiting place of a frame stream. It holds the newest frame only, so that delay cannot build up."""

import asyncio
import time

from lookalike.service.runtime import metrics


class NewestFrame:
    def __init__(self) -> None:
        self.dropped = 0
        self.arrived_s = 0.0
        """When the last frame was put, by the monotonic clock."""
        self._frame: bytes | None = None
        self._closed, self._changed = False, asyncio.Event()

    def put(self, frame: bytes) -> None:
        self.drop()
        self._frame, self.arrived_s = frame, time.monotonic()
        self._changed.set()

    def drop(self) -> None:
        """Give up the frame that is waiting, if there is one."""
        if self._frame is not None:
            self._frame = None
            self.dropped += 1
            metrics.DROPPED_FRAMES.inc()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    async def take(self) -> bytes | None:
        """None once it is closed and the last frame has been taken."""
        while self._frame is None and not self._closed:
            self._changed.clear()
            await self._changed.wait()
        frame, self._frame = self._frame, None
        return frame
