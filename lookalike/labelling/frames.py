"""The frames of a video file that are labelled: the first of each interval."""

import math
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from lookalike.datasets.predictions import Moment
from lookalike.video.source import Video, VideoError


class Clip:
    def __init__(self, path: Path, every_s: float) -> None:
        """With an `every_s` of 0, each frame is an interval."""
        if not path.is_file():
            raise VideoError("is not a file, or is a link to one that has gone")
        with closing(Video(str(path.absolute()), None, {})) as video:
            self._path, self._every_s = path, every_s if every_s * video.rate > 1 else 0
            self.intervals = max(1, math.ceil(video.duration_s / (self._every_s or 1 / video.rate) - 1e-6))
            """By the file's header."""

    def frames(self, wanted: Collection[int] | None) -> Iterator[tuple[Moment, bytes]]:
        """As JPEG files, of the `wanted` intervals or of all. Damage raises `VideoError`, after the sound frames."""
        video, last, end = Video(str(self._path.absolute()), None, {}), -1, max(wanted) if wanted else math.inf
        for frame in video.frames(live=False):
            time_s = frame.number / video.rate if frame.time_s is None else frame.time_s
            interval = math.floor(time_s / self._every_s + 1e-6) if self._every_s else frame.number
            if interval > end:
                break
            if interval != last and (wanted is None or interval in wanted):
                yield Moment(frame.number, round(time_s, 3)), frame.jpeg()
            last = interval
        if video.problems:
            raise VideoError("is not whole: " + "; ".join(sorted(video.problems)))
