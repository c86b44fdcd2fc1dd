"""Pictures written as a video, each at its own time. No GPL encoder is used, which rules out H.264."""

from fractions import Fraction
from pathlib import Path

import av
from PIL import Image, ImageOps

IN_FRAGMENTS = {"movflags": "hybrid_fragmented", "frag_duration": "1000000", "flush_packets": "1"}
IN_CLUSTERS = {"cluster_time_limit": "1000", "flush_packets": "1"}
"""Each second is written as it comes, so that the file plays even if the process is killed."""
VP9 = "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "crf": "34", "b": "0"}
MPEG4 = "mpeg4", {"qmin": "4", "qmax": "4"}
KINDS = {
    ".mp4": (IN_FRAGMENTS, VP9),
    ".webm": (IN_CLUSTERS, VP9),
    ".mkv": (IN_CLUSTERS, VP9),
    ".mov": (IN_FRAGMENTS, MPEG4),
}
"""The file's options, and its encoder with its own. QuickTime's format cannot hold VP9."""
TICK_S = Fraction(1, 1000)
KEY_FRAME_EVERY = 50


class Recorder:
    def __init__(self, path: Path) -> None:
        """The file is left alone until the first picture."""
        if path.suffix.lower() not in KINDS:
            raise ValueError(f"--draw: {path} must end in {', '.join(KINDS)}")
        self._path, self._ticks = path, -1
        self._stream: av.VideoStream | None = None

    def add(self, image: Image.Image, time_s: float) -> None:
        stream = self._stream = self._stream or self._open(*image.size)
        size = stream.codec_context.width, stream.codec_context.height
        if (image.width // 2 * 2, image.height // 2 * 2) == size:
            image = image.crop((0, 0, *size))
        frame = av.VideoFrame.from_image(ImageOps.pad(image, size))
        self._ticks = max(self._ticks + 1, round(time_s / TICK_S))
        frame.pts, frame.time_base = self._ticks, TICK_S
        self._file.mux(stream.encode(frame))

    def close(self) -> None:
        if self._stream:
            with self._file:
                self._file.mux(self._stream.encode(None))

    def _open(self, width: int, height: int) -> av.VideoStream:
        """Some players need even sides."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        options, (encoder, coding) = KINDS[self._path.suffix.lower()]
        self._file = av.open(f"file:{self._path}", "w", options=options)
        coding = coding | {"g": str(KEY_FRAME_EVERY)}
        width, height = (max(2, side // 2 * 2) for side in (width, height))
        stream = self._file.add_stream(encoder, options=coding, time_base=TICK_S, width=width, height=height)
        assert isinstance(stream, av.VideoStream)
        return stream
