"""The options of `lookalike watch`."""

import logging
import sys
from itertools import batched
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveInt
from pydantic_settings import CliPositionalArg

from lookalike.cli.options import SOME_FAILED, Boxes, Command, SearchOrQueries, UserPath, numbers

log = logging.getLogger(__name__)

TUNING = {"anchor", "dwell_s", "hold_s", "forget_s"}


class Watch(Command, Boxes, SearchOrQueries):
    """Watch a video file, a camera or a stream, and print a line of JSON for each frame.

    Boxes, lines and zones are in pixels of the first frame.
    """

    source: CliPositionalArg[str]
    """A file, a camera's number, a URL such as rtsp://camera/stream, or - for standard input."""
    interactions: bool = False
    """Look for interactions, not objects. --query, --absent and --action imply it."""
    when: Literal["always", "found", "changed", "events"] = "always"
    """Print every frame, those in which something is found, those whose counts differ from the last, or only
    those with events."""
    stride: PositiveInt = 1
    """Take every Nth frame."""
    max_frames: PositiveInt | None = None
    """Stop after this many."""
    frames: Literal["auto", "every", "newest"] = "auto"
    """auto is every frame of a recording, and the newest of a live source. newest plays a recording like a camera."""
    concurrency: Annotated[int, Field(ge=1, le=64)] = 2
    """Frames of a recording in progress at once."""
    input_format: str | None = None
    """FFmpeg's name for the kind of source, such as dshow or mjpeg."""
    input_option: list[str] = Field(default=[])
    """NAME=VALUE for FFmpeg, such as video_size=1280x720. May be repeated."""

    track: bool = False
    """Give each object an id that it keeps, and report events and totals. The options from --line to
    --forget-s imply it."""
    line: list[str] = Field(default=[])
    """NAME=X1,Y1,X2,Y2: count what crosses it. If it is drawn downwards, `in` is left to right. May be repeated."""
    zone: list[str] = Field(default=[])
    """NAME=X1,Y1,X2,Y2,X3,Y3...: report what enters, stays in and leaves this polygon. May be repeated."""
    webhook: str | None = None
    """POST each event to this URL as JSON, with a picture."""
    draw: UserPath | None = None
    """Write the video with its tracks to this .mp4, .webm, .mkv or .mov file."""
    csv: UserPath | None = None
    """Write a row for each track to this file, and then the totals."""
    anchor: Literal["centre", "bottom"] = "centre"
    """The point of a box that crosses lines and enters zones. bottom suits those that are drawn on the floor."""
    dwell_s: float = 5
    """Report a stay in a zone once it has lasted this long."""
    hold_s: float = 1
    """Report an interaction, an action or an absence once it has held this long."""
    forget_s: float = 3
    """End a track when its object has been missed for this long."""
    still_frames: Literal["auto", "skip", "detect"] = "auto"
    """skip repeats the last result for a frame in which nothing has moved. auto skips while tracking."""

    @property
    def wants_interactions(self) -> bool:
        return self.interactions or self.has_questions

    @property
    def wants_tracks(self) -> bool:
        given = self.model_fields_set & {"line", "zone", "webhook", "draw", "csv", *TUNING}
        return bool(self.track or given or self.when == "events")

    def cli_cmd(self) -> None:
        self._check()
        from lookalike.service.runtime.allocator import return_large_blocks
        from lookalike.service.tracking.messages import TrackOptions
        from lookalike.video.asking import Question
        from lookalike.video.following import Tracking
        from lookalike.video.source import Video
        from lookalike.video.watching import WatchJob, watch

        return_large_blocks()
        places = {"lines": _places("--line", self.line), "zones": _places("--zone", self.zone)}
        options = TrackOptions.parse(places | self.model_dump(include=TUNING))
        job = WatchJob(
            connection=self.connection(),
            question=Question(self.search(), self.examples(), self.wants_interactions),
            tracking=Tracking(options, self.webhook, self.draw, self.csv) if self.wants_tracks else None,
            skips_still=self.wants_tracks if self.still_frames == "auto" else self.still_frames == "skip",
            **self.model_dump(include={"when", "frames", "stride", "max_frames", "concurrency"}),
        )
        ffmpeg_options = dict(text.partition("=")[::2] for text in self.input_option)
        if watch(Video(self.source, self.input_format, ffmpeg_options), job):
            sys.exit(SOME_FAILED)

    def _check(self) -> None:
        if not (self.wants_interactions or self.prompt_set or self.class_ or self.class_list or self.box):
            raise ValueError("nothing to look for: give --prompt-set, --box, --class, --query or --interactions")
        if self.prompt_set and self.examples():
            raise ValueError("give --prompt-set or boxes, not both: add the boxes to the set instead")
        files = [path.resolve() for path in (Path(self.source).expanduser(), self.draw, self.csv) if path]
        if len(set(files)) < len(files):
            raise ValueError("the source, --draw and --csv must be different files")
        for name, has_effect, needed in (
            ("dwell_s", self.zone, "--zone"),
            ("anchor", self.line or self.zone, "--line or --zone"),
            ("hold_s", self.wants_interactions, "--query, --absent, --action or --interactions"),
        ):
            if name in self.model_fields_set and not has_effect:
                log.warning("--%s needs %s to have any effect", name.replace("_", "-"), needed)
        has_events = self.line or self.zone or self.wants_interactions
        if (self.webhook or self.when == "events") and not has_events:
            log.warning("There will be no events without --line, --zone or an interaction")


def _places(flag: str, texts: list[str]) -> list[dict[str, object]]:
    places: list[dict[str, object]] = []
    for name, equals, rest in (text.rpartition("=") for text in texts):
        corners = max(3, (rest.count(",") + 2) // 2) if flag == "--zone" else 2
        values = numbers(flag, rest, ",".join(f"X{each},Y{each}" for each in range(1, corners + 1)))
        points = [list(point) for point in batched(values, 2, strict=True)]
        places.append({"name": name if equals else f"{flag[2:]} {len(places) + 1}", "points": points})
    return places
