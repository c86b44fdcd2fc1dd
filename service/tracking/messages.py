"""What a stream of frames is watched for, and what comes of it."""

import uuid
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from lookalike.quoting import quoted
from lookalike.service.schema.fields import Label, Point
from lookalike.service.schema.messages import Detection, Interaction, Message

MAX_PLACES = 64
"""Of lines, and of zones."""
MAX_CORNERS = 256
MAX_PIXEL = 1e6
MAX_TIME_S = 1e11
"""Seconds since 1970 fit, and milliseconds do not."""

Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Elapsed = Annotated[float, AfterValidator(lambda seconds: round(seconds, 3))]
Direction = Literal["in", "out"]


class _Place(Message):
    name: Label
    points: list[Point]

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if any(abs(value) > MAX_PIXEL for point in self.points for value in point):
            raise ValueError(f"{quoted(self.name)} has a point beyond {MAX_PIXEL:.0f} pixels")
        if all(0 <= value <= 1 for point in self.points for value in point):
            raise ValueError(f"{quoted(self.name)} lies within one pixel: give pixels, not fractions of the frame")
        return self


class Line(_Place):
    points: Annotated[list[Point], Field(min_length=2, max_length=2)]
    """Its ends, in pixels of the first frame. Across a line that is drawn downwards, `in` is from left to right."""

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if self.points[0] == self.points[1]:
            raise ValueError(f"the two ends of {quoted(self.name)} are the same point")
        return self


class Zone(_Place):
    points: Annotated[list[Point], Field(min_length=3, max_length=MAX_CORNERS)]
    """Its corners in order, in pixels of the first frame."""

    @model_validator(mode="after")
    def _check_area(self) -> Self:
        (x0, y0), (x1, y1) = min(self.points), max(self.points)
        if not any((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for x, y in self.points):
            raise ValueError(f"the corners of {quoted(self.name)} lie on one line")
        return self


class TrackOptions(Message):
    lines: Annotated[list[Line], Field(max_length=MAX_PLACES)] = Field(default=[])
    zones: Annotated[list[Zone], Field(max_length=MAX_PLACES)] = Field(default=[])
    anchor: Literal["centre", "bottom"] = "centre"
    """The point of a box that crosses lines and enters zones."""
    dwell_s: Seconds = 5
    """A stay in a zone is reported once it has lasted this long."""
    hold_s: Seconds = 1
    """An interaction, an action or an absence is reported once it has held this long."""
    forget_s: Annotated[Seconds, Field(le=3600)] = 3
    """A track ends when its object has been missed for this long."""
    still_frames: Literal["skip", "detect"] = "skip"
    """skip repeats the last result for a frame in which nothing has moved."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [place.name for place in (*self.lines, *self.zones)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two lines or zones are named {quoted(twice[0])}")
        return self


class StreamFrame(Message):
    """What a frame of a stream has for tracking."""

    track: TrackOptions | None = None
    time_s: Annotated[float, Field(ge=-MAX_TIME_S, le=MAX_TIME_S, allow_inf_nan=False)] | None = None


class TrackedDetection(Detection):
    track_id: int | None = None
    """None until its track is confirmed."""


class TrackedInteraction(Interaction):
    track_id: int | None = None
    """The person's."""


class Event(Message):
    id: str = Field(default_factory=lambda: str(uuid.uuid7()))
    type: Literal["crossed", "entered", "left", "dwelt", "held", "ended"]
    name: str
    """Of the line or zone. For `held` and `ended`, the same as `label`."""
    track_id: int
    label: str
    """The track's class, or what its person is doing, such as "not wear helmet"."""
    box: list[float]
    """Where it was last seen."""
    direction: Direction | None = None
    """Of `crossed`."""
    duration_s: Elapsed | None = None
    """Of the stay, for `left` and `dwelt`, and of the doing, for `held` and `ended`."""


class Totals(Message):
    """The keys are labels, and in `lines` and `zones` names and then labels."""

    seen: dict[str, int]
    """Tracks since the start."""
    present: dict[str, int]
    """Those that were seen within the last second."""
    lines: dict[str, dict[str, dict[str, int]]]
    """Crossings `in` and `out`."""
    zones: dict[str, dict[str, dict[str, int]]]
    """How many have `entered`, `left` and `dwelt`, and how many are `inside`."""


class TrackSummary(Message):
    track_id: int
    label: str
    first_s: Elapsed
    last_s: Elapsed
    """Since the first frame."""
    counts: dict[str, dict[str, int]]
    """By the name of a line or zone, as in `Totals`."""
    seconds: dict[str, Elapsed]
    """Spent in each zone."""


class Tracked(Message):
    """What a frame adds."""

    detections: list[TrackedDetection]
    """Those that reach their threshold, and those under it that continue a track. With interactions, the people."""
    interactions: list[TrackedInteraction]
    events: list[Event]
    totals: Totals
    finished: list[TrackSummary]
    """The tracks that ended on this frame."""
    warnings: list[str]

    def added_to(self, reply: dict[str, Any]) -> dict[str, Any]:
        """The fields of the frame's reply, of either kind, with its tracks."""
        reply = reply | {"warnings": reply["warnings"] + self.warnings}
        reply["truncated"] |= bool(self.warnings)
        if "interactions" in reply:
            return reply | self.model_dump(include={"interactions"})
        counts = dict.fromkeys(reply["counts"], 0) | Counter(each.label for each in self.detections)
        return reply | self.model_dump(include={"detections"}) | {"counts": counts}
