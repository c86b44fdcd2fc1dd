"""Running totals, of tracks that have ended and of those that go on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from lookalike.service.schema.messages import MAX_LABELS_PER_SET
from lookalike.service.tracking.messages import Totals, TrackOptions, TrackSummary
from lookalike.service.tracking.places import Journey
from lookalike.service.tracking.tracker import Track

PRESENT_S = 1.0
OTHER_LABELS = "(other)"
"""Stands for every label beyond those that a prompt set can hold."""
LINE_COUNTS, ZONE_COUNTS = ("in", "out"), ("entered", "left", "dwelt", "inside")

type Counts = Counter[tuple[str, str]]
"""By a place's name, or by "" for the whole frame, and by what is counted."""


@dataclass(eq=False, slots=True)
class Subject:
    """What is counted: a confirmed track, or a person's track for one thing that they have been seen to do."""

    track: Track
    journey: Journey
    first_s: float
    last_s: float
    doing: str | None = None
    is_active: bool = True

    @property
    def label(self) -> str:
        return self.doing or self.track.label

    def summary(self, options: TrackOptions) -> TrackSummary:
        stays = {name: self.last_s - stay.since_s for name, stay in self.journey.stays.items()}
        return TrackSummary(
            track_id=self.track.id or 0,
            label=self.label,
            first_s=self.first_s,
            last_s=self.last_s,
            counts=_by_place(options, self.counts()),
            seconds={name: each + stays.get(name, 0) for name, each in self.journey.seconds.items()},
        )

    def counts(self) -> dict[tuple[str, str], int]:
        return {**self.journey.counts, ("", "seen"): 1} | {(name, "inside"): 1 for name in self.journey.stays}


class Tally:
    def __init__(self, options: TrackOptions) -> None:
        self._options = options
        self._ended: dict[str, Counts] = {}

    def add(self, ended: Subject) -> None:
        has_room = ended.label in self._ended or len(self._ended) < MAX_LABELS_PER_SET
        self._ended.setdefault(ended.label if has_room else OTHER_LABELS, Counter()).update(ended.counts())

    def totals(self, subjects: Iterable[Subject], labels: Iterable[str]) -> Totals:
        """A track counts under the label that it has now. `labels` are given even if they have no track."""
        by_label = {label: Counter[tuple[str, str]]() for label in labels}
        by_label |= {label: counts.copy() for label, counts in self._ended.items()}
        for each in subjects:
            counts = by_label.setdefault(each.label, Counter())
            counts.update(each.counts())
            counts["", "present"] += each.is_active and each.track.missed_s <= PRESENT_S
        places = {label: _by_place(self._options, counts) for label, counts in by_label.items()}
        lines, zones = (
            {place.name: {label: places[label][place.name] for label in places} for place in group}
            for group in (self._options.lines, self._options.zones)
        )
        seen, present = ({label: each["", what] for label, each in by_label.items()} for what in ("seen", "present"))
        return Totals(seen=seen, present=present, lines=lines, zones=zones)


def _by_place(options: TrackOptions, counts: dict[tuple[str, str], int]) -> dict[str, dict[str, int]]:
    kinds = [(line.name, LINE_COUNTS) for line in options.lines] + [(zone.name, ZONE_COUNTS) for zone in options.zones]
    return {name: {what: counts.get((name, what), 0) for what in counted} for name, counted in kinds}
