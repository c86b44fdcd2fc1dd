"""What a run labels: images, and the frames of videos."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from lookalike.datasets.image_files import IMAGE_SUFFIXES
from lookalike.datasets.predictions import Moment
from lookalike.extras import missing_extra
from lookalike.labelling.job import LabelJob
from lookalike.labelling.photos import VIDEO_SUFFIXES, copy_names, find_files

if TYPE_CHECKING:
    from lookalike.labelling.frames import Clip


class Picture(NamedTuple):
    source: str
    copy_name: str
    moment: Moment | None = None
    data: bytes | None = None
    """A frame's JPEG. An image is read from its file."""


class Pictures:
    """`fail` is told of each file or folder that cannot be read, and why."""

    def __init__(self, job: LabelJob, fail: Callable[[str, str], None]) -> None:
        if job.source.is_dir():
            sources, errors = find_files(job.source, IMAGE_SUFFIXES | VIDEO_SUFFIXES if job.videos else IMAGE_SUFFIXES)
            videos = {source for source in sources if PurePosixPath(source).suffix.lower() in VIDEO_SUFFIXES}
        else:
            sources, errors = [job.source.name], {}
            videos = set() if job.source.suffix.lower() in IMAGE_SUFFIXES else set(sources)
        if not sources:
            raise ValueError(f"{job.source} holds no images" + " or videos" * job.videos)
        self._fail, self._clips = fail, dict[str, "Clip"]()
        for source in sorted(videos):
            try:
                self._clips[source] = _open_clip(job.folder / source, job.every_s)
            except ModuleNotFoundError as error:
                errors[source] = missing_extra(error, otherwise="video")
            except OSError as error:
                errors[source] = f"it {getattr(error, 'reason', error)}"
        for source, cause in errors.items():
            fail(source, cause)

        counts = {x: self._clips[x].intervals if x in videos else 1 for x in sources if x not in errors}
        self.expected = min(sum(counts.values()), job.sample or math.inf)
        """A video may hold more or fewer frames than it says."""
        self._sample = _spread(counts, job.sample) if job.sample and job.sample < sum(counts.values()) else None
        self.images = copy_names([source for source in self._sample or counts if source not in videos])
        """The name of each one's copy."""
        # With its extension, so that it does not rename the photo of its stem that a phone saves beside it.
        names = copy_names([f"{source}.jpg" for source in self._clips])
        self.videos = {x: names[f"{x}.jpg"].removesuffix(".jpg") for x in self._sample or counts if x in videos}
        """What the names of each one's frames start with."""

    def __iter__(self) -> Iterator[Picture]:
        """Slow, since it decodes."""
        yield from (Picture(source, name) for source, name in self.images.items())
        stems = {PurePosixPath(name).stem.casefold() for name in self.images.values()}
        for source, start in self.videos.items():
            try:
                for moment, data in self._clips[source].frames(self._sample[source] if self._sample else None):
                    if (stem := f"{start}-{moment.frame:08d}").casefold() in stems:
                        self._fail(source, f"a frame would have the name of an image, {stem}; rename one of them")
                    else:
                        yield Picture(source, f"{stem}.jpg", moment, data)
            except OSError as error:
                self._fail(source, f"it {getattr(error, 'reason', error)}")


def _open_clip(path: Path, every_s: float) -> Clip:
    from lookalike.labelling.frames import Clip  # which needs the video extra

    return Clip(path, every_s)


def _spread(counts: Mapping[str, int], size: int) -> dict[str, set[int]]:
    """That many places, evenly over all the files' pictures."""
    total, start, index, chosen = sum(counts.values()), 0, 0, defaultdict[str, set[int]](set)
    for source, count in counts.items():
        while (place := index * total // size - start) < count:
            chosen[source].add(place)
            index += 1
        start += count
    return chosen
