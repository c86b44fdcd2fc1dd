"""`lookalike watch --track`: from each frame's answer to its tracks, and on to the webhook and the files."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lookalike.service.tracking.appearance import thumbnail
from lookalike.service.tracking.messages import Totals, TrackOptions
from lookalike.service.tracking.scene import Scene
from lookalike.video.asking import Answer, Line
from lookalike.video.overlay import describe_totals, draw_tracks
from lookalike.video.recorder import Recorder
from lookalike.video.source import Frame, to_jpeg
from lookalike.video.track_table import TrackTable
from lookalike.video.webhook import Webhook

log = logging.getLogger(__name__)

MOMENT = ("time", "frame", "time_s", "width", "height")
"""The fields of a line that go with each of its events to the webhook."""


@dataclass(frozen=True)
class Tracking:
    options: TrackOptions
    webhook: str | None = None
    draw: Path | None = None
    csv: Path | None = None


class Follower:
    def __init__(self, tracking: Tracking, source: str) -> None:
        self._scene, self._source = Scene(tracking.options), source
        self._totals: Totals | None = None
        with ExitStack() as stack:
            self._webhook = (
                None if tracking.webhook is None else stack.enter_context(closing(Webhook(tracking.webhook)))
            )
            self._recorder = tracking.draw and stack.enter_context(closing(Recorder(tracking.draw)))
            self._table = tracking.csv and stack.enter_context(closing(TrackTable(tracking.csv, self._scene)))
            self._outputs = stack.pop_all()
        self._thread = ThreadPoolExecutor(1, "tracks")

    @property
    def dropped_alerts(self) -> int:
        return self._webhook.dropped if self._webhook else 0

    def follow(self, frame: Frame, clock_s: float, answer: Answer, line: Line) -> Line:
        """On a thread that no signal interrupts, so that a frame reaches the totals and every output, or none."""
        return self._thread.submit(self._follow, frame, clock_s, answer, line).result()

    def _follow(self, frame: Frame, clock_s: float, answer: Answer, line: Line) -> Line:
        assert answer.candidates
        scene, (reply, thresholds) = self._scene, answer.candidates
        tracked = scene.update(clock_s, reply, thresholds, thumbnail(frame.image), answer.doings, line["counts"])
        self._totals = tracked.totals
        line = tracked.added_to(line) | tracked.model_dump(include={"detections", "totals"})
        line["events"] = [each.model_dump(exclude_none=True) for each in tracked.events]

        if self._table:
            self._table.add(tracked.finished)
        if self._recorder or (self._webhook and tracked.events):
            jpeg = frame.jpeg()
            draw = partial(draw_tracks, jpeg, frame.image.size, scene.options, scene.scale_4, tracked)
            if self._recorder:
                self._recorder.add(draw(), scene.time_s)
            if self._webhook and tracked.events:
                moment = {"source": self._source} | {name: line[name] for name in MOMENT if name in line}
                self._webhook.send([each | moment for each in line["events"]], lambda: to_jpeg(draw()), len(jpeg))
        return line | ({"dropped_alerts": self.dropped_alerts} if self._webhook else {})

    def close(self) -> None:
        with self._outputs:
            self._thread.shutdown()
            for text in describe_totals(self._totals) if self._totals else []:
                log.info("%s", text)
