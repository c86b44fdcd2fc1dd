"""Frames from a file, a camera or a stream, by way of FFmpeg."""

import io
import re
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from PIL import Image

TIMEOUT_S = 15
"""To open a source, and for each read from it."""
UNKNOWN_AVI_FRAMES = 2**30
"""What FFmpeg puts in the header of an AVI that it writes to a pipe."""
END_TOLERANCE_S = 1
USUAL_RATE = 25
CAMERAS = {"linux": ("v4l2", "/dev/video{}", {}), "darwin": ("avfoundation", "{}", {"framerate": "30"})}
"""By platform: FFmpeg's input format, its name for a camera's number, and the options that it needs."""

TO_UPRIGHT = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
}
"""By the signs of the top left 2 x 2 of a frame's display matrix."""


class VideoError(OSError):
    def __init__(self, reason: str, video: str = "") -> None:
        super().__init__(f"{video} {reason}" if video else reason)
        self.reason = reason
        """The message without the video's name."""


@dataclass(frozen=True)
class Frame:
    number: int
    """From 0, when the source was opened."""
    time_s: float | None
    """Since the first frame, by the video's own clock."""
    picture: av.VideoFrame

    @cached_property
    def image(self) -> Image.Image:
        """Upright, as a player shows it."""
        image = self.picture.to_image()
        if (matrix := self.picture.side_data.get("DISPLAYMATRIX")) is not None:
            corner = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
            signs = tuple(np.sign(corner) * (abs(corner) > abs(corner).max() / 2))
            image = image.transpose(TO_UPRIGHT[signs]) if signs in TO_UPRIGHT else image
        return image

    def jpeg(self) -> bytes:
        return to_jpeg(self.image)


def to_jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=92)
    return file.getvalue()


class Video:
    def __init__(self, source: str, input_format: str | None, options: Mapping[str, str]) -> None:
        self.name = re.sub(r"(?<=://).*@|(?<=\?).*", "...", source) if "://" in source else source
        """With no password or token, for messages."""
        path = Path(source).expanduser()
        is_number = source.isdecimal() and not path.is_file() and not input_format
        self.is_file = "://" not in source and path.is_file()
        self.can_reopen = not self.is_file and source != "-" and ("://" in source or not path.is_fifo())
        if is_number and sys.platform in CAMERAS:
            input_format, pattern, needed = CAMERAS[sys.platform]
            self.name, source, options = f"camera {source}", pattern.format(source), {**needed, **options}
        elif is_number:
            raise VideoError('name the camera: lookalike watch "video=NAME" --input-format dshow')
        elif source == "-":
            source = "pipe:0"
        elif "://" not in source and not input_format:
            source = f"file:{path}" if self.is_file else str(path)  # FFmpeg reads "12:30.mp4" as a protocol's name
        self._source, self._format = source, input_format
        self._options = {"rtsp_flags": "prefer_tcp", **options}  # over UDP, a lost packet smears the picture
        self.problems: set[str] = set()
        """What was lost to damage."""
        self.open()

    def open(self) -> None:
        try:
            self._container = av.open(self._source, format=self._format, options=self._options, timeout=TIMEOUT_S)
        except av.FFmpegError as error:
            raise VideoError(f"cannot be opened as a video: {_cause(error)}", self.name) from None
        if not isinstance(stream := self._container.streams.best("video"), av.VideoStream):
            self._container.close()
            raise VideoError("holds no video", self.name)
        self.is_recording = self.is_file or self._container.duration is not None
        self.rate = float(stream.guessed_rate or USUAL_RATE)
        """For frames that have no time."""
        self.duration_s = (self._container.duration or 0) / av.time_base
        """By the header, or 0."""

    def close(self) -> None:
        self._container.close()

    def frames(self, *, live: bool) -> Iterator[Frame]:
        """Until the source ends, and then it is closed. A damaged frame is left out."""
        with self._container as container:
            stream = container.streams.best("video")
            assert isinstance(stream, av.VideoStream)
            # A thread for each frame would hold frames back.
            stream.codec_context.thread_type = "SLICE" if live else "AUTO"
            number, first_s, end_s = 0, None, 0.0
            try:
                for packet in self._packets():
                    if packet.pts is not None and packet.time_base:
                        end_s = max(end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                    is_ours = packet.stream is stream
                    for picture in self._decoded(stream, packet) if is_ours else []:
                        first_s = picture.time if first_s is None else first_s
                        time_s = None if picture.time is None or first_s is None else picture.time - first_s
                        yield Frame(number, time_s, picture)
                        number += 1
            except av.FFmpegError as error:
                raise VideoError(f"broke off after {number} frames: {_cause(error)}", self.name) from None
            if not number:
                raise VideoError("has no frame that can be decoded", self.name)
            if end_s and end_s + END_TOLERANCE_S < (declared_s := _declared_s(container, stream)):
                self.problems.add(f"it is cut short, at {end_s:.1f} s of {declared_s:.1f} s")

    def _packets(self) -> Iterator[av.Packet]:
        """When a stream's read times out, FFmpeg gives the packet that it held back, and would wait all over again."""
        asked = time.monotonic()
        for packet in self._container.demux():
            if "://" in self._source and time.monotonic() - asked >= TIMEOUT_S:
                raise av.ExitError(0, "")
            yield packet
            asked = time.monotonic()

    def _decoded(self, stream: av.VideoStream, packet: av.Packet) -> list[av.VideoFrame]:
        try:
            return stream.decode(packet)
        except av.InvalidDataError:
            self.problems.add("some frames are damaged, and were left out")
            return []


def _declared_s(container: av.container.InputContainer, stream: av.VideoStream) -> float:
    """FFmpeg shortens the duration of a cut AVI to fit the file, but not its number of frames."""
    if container.format.name == "avi" and stream.time_base:
        return 0 if stream.frames == UNKNOWN_AVI_FRAMES else float(stream.frames * stream.time_base)
    return (container.duration or 0) / av.time_base


def _cause(error: av.FFmpegError) -> str:
    """Its whole text would quote the URL, password and all."""
    return f"nothing came for {TIMEOUT_S} s" if isinstance(error, av.ExitError) else str(error.strerror)
