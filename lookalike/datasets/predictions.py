"""What a format is written from."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pydantic_core import to_json

if TYPE_CHECKING:
    from lookalike.service.schema.messages import Detection, DetectResponse, Interaction

Files = Iterator[tuple[str, Iterable[str]]]
"""Each file's path in the output folder, and its text in pieces. The files that a reader starts from come first."""


class Moment(NamedTuple):
    frame: int
    time_s: float


class Entry(NamedTuple):
    source: str
    """The user's file."""
    name: str
    """What labels call it."""
    result: DetectResponse
    moment: Moment | None = None
    """Where `source` is a video."""
    interactions: Sequence[Interaction] = ()
    """If those were asked for. `result` then has their people."""


class Predictions(NamedTuple):
    classes: Sequence[str]
    doubts: Mapping[str, float]
    """By each image's name, how much a review of it may teach."""
    reviewed: Collection[str]
    """The names of the images whose labels are the user's own."""
    entry: Callable[[str], Entry]
    """By name. It is read anew for each pass, since a large folder's results do not fit in memory."""
    validation: Collection[str]
    """The names that are held out."""
    has_splits: bool
    """Whether a format that needs none gets them too."""
    has_videos: bool
    has_interactions: bool
    has_masks: bool
    scale: float
    """Units of length for each pixel."""
    yolo_task: str
    image_url: str
    """What goes before a name in the image's URL."""

    def entries(self) -> Iterator[Entry]:
        return map(self.entry, sorted(self.doubts))

    def by_doubt(self) -> Iterator[Entry]:
        """Those that were reviewed come last."""
        return map(self.entry, sorted(self.doubts, key=lambda name: (name in self.reviewed, -self.doubts[name], name)))

    def splits(self, pattern: str, *, always: bool = False) -> Iterator[tuple[str, Predictions]]:
        """The training part and the validation part, each with the path that `pattern` gives it."""
        for split, is_held in (("train", False), ("val", True)) if always or self.has_splits else ():
            doubts = {name: doubt for name, doubt in self.doubts.items() if (name in self.validation) == is_held}
            yield pattern.format(split), self._replace(doubts=doubts)


def pieces(detection: Detection) -> list[list[list[float]]]:
    """Its polygons. The box stands in for an empty mask, so that no format loses the object."""
    x1, y1, x2, y2 = detection.box
    return detection.polygons or [[[x1, y1], [x2, y1], [x2, y2], [x1, y2]]]


def outline(detection: Detection) -> list[list[float]]:
    """For formats with one polygon to an object: each further piece hangs from the largest by a line of no width."""
    largest, *others = pieces(detection)
    detours = dict[int, list[list[float]]]()
    for piece in others:
        at = min(range(len(largest)), key=lambda index: math.dist(largest[index], piece[0]))
        start = min(range(len(piece)), key=lambda index: math.dist(piece[index], largest[at]))
        detours.setdefault(at, []).extend([*piece[start:], *piece[: start + 1], largest[at]])
    return [point for index, corner in enumerate(largest) for point in (corner, *detours.get(index, []))]


def xml_safe(label: str) -> str:
    """XML has no way to hold U+FFFE or U+FFFF, so they are spelt out, which keeps different labels apart."""
    return re.sub("[\ufffe\uffff]", lambda match: f"U+{ord(match[0]):X}", label)


def json_list(items: Iterable[object]) -> Iterator[str]:
    """One item to a line, in ASCII, since readers on Windows often take no other encoding."""
    yield "["
    for index, item in enumerate(items):
        yield ("," if index else "") + "\n" + to_json(item, ensure_ascii=True).decode()
    yield "\n]"
