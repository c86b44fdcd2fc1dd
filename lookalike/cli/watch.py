"""The options of `lookalike watch`."""

import sys
from typing import Annotated, Literal

from pydantic import Field, PositiveInt
from pydantic_settings import CliPositionalArg

from lookalike.cli.options import SOME_FAILED, Command, SearchOrQueries


class Watch(Command, SearchOrQueries):
    """Watch a video file, a camera or a stream, and print a line of JSON for each frame."""

    source: CliPositionalArg[str]
    """A file, a camera's number, a URL such as rtsp://camera/stream, or - for standard input."""
    interactions: bool = False
    """Look for interactions, not objects. --query, --absent and --action imply it."""
    when: Literal["always", "found", "changed"] = "always"
    """Print every frame, those in which something is found, or those whose counts differ from the last."""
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

    @property
    def wants_interactions(self) -> bool:
        return self.interactions or self.has_questions

    def cli_cmd(self) -> None:
        if not (self.wants_interactions or self.prompt_set or self.class_ or self.class_list):
            raise ValueError("nothing to look for: give --prompt-set, --class, --query or --interactions")
        from lookalike.service.runtime.allocator import return_large_blocks
        from lookalike.video.source import Video
        from lookalike.video.watching import WatchJob, watch

        return_large_blocks()
        job = WatchJob(
            connection=self.connection(),
            search=self.search(),
            wants_interactions=self.wants_interactions,
            **self.model_dump(include={"when", "frames", "stride", "max_frames", "concurrency"}),
        )
        ffmpeg_options = dict(text.partition("=")[::2] for text in self.input_option)
        if watch(Video(self.source, self.input_format, ffmpeg_options), job):
            sys.exit(SOME_FAILED)
