"""All that is remembered of one camera. Give it each frame's replies, in order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from lookalike.models.inp_cc.config import PERSON
from lookalike.models.overlap import iou
from lookalike.quoting import quoted
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import Detection, DetectResponse, Interaction
from lookalike.service.tracking import appearance
from lookalike.service.tracking.holds import Hold
from lookalike.service.tracking.messages import (
    Event,
    Tracked,
    TrackedDetection,
    TrackedInteraction,
    TrackOptions,
    TrackSummary,
)
from lookalike.service.tracking.places import Happening, Journey
from lookalike.service.tracking.thresholds import Thresholds
from lookalike.service.tracking.totals import Subject, Tally
from lookalike.service.tracking.tracker import MAX_TRACKS, SURE_STRENGTH, Boxes, Track, Tracker

SAME_PERSON_IOU = 0.5
MAX_DOINGS = 64
"""Of one person."""

type Doings = Sequence[tuple[str, Interaction]]
"""A reply's interactions, each with the label to count it under."""


class Scene:
    def __init__(self, options: TrackOptions) -> None:
        self.options = options
        self.scale_4 = np.ones(4)
        """From pixels of the first frame, in which everything is kept, to those of the latest."""
        self.time_s = 0.0
        """Since the first frame."""
        self._tracker, self._tally = Tracker(options.forget_s), Tally(options)
        self._subjects: dict[Track, dict[str | None, Subject]] = {}
        self._holds: dict[Track, dict[str, Hold]] = {}
        self._clear_names: set[str] = set()
        self._first_size_4: np.ndarray | None = None
        self._stamp_s, self._step_s = 0.0, 0.0

    def update(
        self,
        stamp_s: float,
        reply: DetectResponse,
        thresholds: Thresholds,
        pixels_HW3: np.ndarray | None = None,
        doings: Doings | None = None,
        labels: Iterable[str] = (),
    ) -> Tracked:
        """`reply` was asked with `thresholds.to_ask`, and `pixels_HW3` is the frame's `appearance.thumbnail`.

        With `doings`, `reply` is of the class `PERSON`, and people count only under what they have held. `labels` are
        in the totals even while they are 0. If the stamps jump back, the frame is taken to come after the usual step.
        """
        size_4 = np.array([reply.width, reply.height] * 2)
        self._advance(stamp_s, size_4)
        found = list(filter(thresholds.is_usable, reply.detections))
        strengths = list(map(thresholds.strength, found))
        rows = _find_people(found, strengths, doings or [])
        convincing_N = self._convincing(found, thresholds)
        convincing_N[rows] = True
        owners = self._track(found, strengths, convincing_N, size_4, pixels_HW3)
        ids = [track and track.id for track in owners]

        doing_now: defaultdict[Track | None, list[str]] = defaultdict(list)
        for row, (label, _) in zip(rows, doings or [], strict=True):
            doing_now[owners[row]].append(label)
        finished: list[TrackSummary] = []
        events = list(self._end_tracks(finished))
        for track in filter(None, owners):
            events += self._follow(track) if doings is None else self._follow_person(track, doing_now[track])
        is_full = len(self._tracker.tracks) >= MAX_TRACKS
        return Tracked(
            detections=[
                TrackedDetection(track_id=track_id, **dict(each))
                for each, strength, track_id in zip(found, strengths, ids, strict=True)
                if strength >= 1 or track_id
            ],
            interactions=[
                TrackedInteraction(track_id=ids[row], **dict(each))
                for row, (_, each) in zip(rows, doings or [], strict=True)
            ],
            events=events,
            totals=self._tally.totals(self._all_subjects(), labels),
            finished=finished,
            warnings=[f"only {MAX_TRACKS} objects are tracked at a time, so the totals may be too low"] * is_full,
        )

    def unfinished(self) -> list[TrackSummary]:
        return [each.summary(self.options) for each in self._all_subjects()]

    def _advance(self, stamp_s: float, size_4: np.ndarray) -> None:
        if not np.isfinite(stamp_s):
            raise InvalidRequest("a frame's time must be a finite number")
        if self._first_size_4 is None:
            for place in (*self.options.lines, *self.options.zones):
                if (np.min(place.points, 0) > size_4[:2]).any() or (np.max(place.points, 0) < 0).any():
                    raise InvalidRequest(f"{quoted(place.name)} lies outside the {size_4[0]} x {size_4[1]} frame")
            self._first_size_4 = size_4
        elif stamp_s > self._stamp_s:
            self._step_s = stamp_s - self._stamp_s
        self._stamp_s, self.scale_4 = stamp_s, size_4 / self._first_size_4
        self.time_s += self._step_s

    def _convincing(self, found: list[Detection], thresholds: Thresholds) -> np.ndarray:
        self._clear_names &= thresholds.names
        self._clear_names.update(each.label for each in found if thresholds.is_clear_name(each))
        return np.array([e.label not in self._clear_names or thresholds.is_convincing(e) for e in found], bool)

    def _track(
        self,
        found: list[Detection],
        strengths: list[float],
        convincing_N: np.ndarray,
        size_4: np.ndarray,
        pixels_HW3: np.ndarray | None,
    ) -> list[Track | None]:
        best = np.argsort(-np.array(strengths), stable=True)[:MAX_TRACKS]
        boxes_N4 = np.array([found[row].box for row in best]).reshape(-1, 4)
        if pixels_HW3 is None:
            looks_ND = np.zeros((len(best), appearance.SIZE), np.float32)
        else:
            looks_ND = appearance.describe(pixels_HW3, boxes_N4 / size_4)
        labels_N = np.array([found[row].label for row in best], str)
        boxes = Boxes(boxes_N4 / self.scale_4, np.array(strengths)[best], convincing_N[best], labels_N, looks_ND)
        owners = self._tracker.update(self.time_s, boxes, (size_4 / self.scale_4)[:2])
        by_row = dict(zip(best.tolist(), owners, strict=True))
        return [by_row.get(row) for row in range(len(found))]

    def _follow(self, track: Track) -> Iterator[Event]:
        if track.id is not None:
            if track not in self._subjects:
                yield from self._begin(track, None, track.first_box_4, track.first_s)
            yield from self._move(self._subjects[track][None])

    def _follow_person(self, track: Track, labels: list[str]) -> Iterator[Event]:
        holds = self._holds.setdefault(track, {})
        for label in labels:
            if label not in holds and len(holds.keys() | self._subjects.get(track, {})) < MAX_DOINGS:
                holds[label] = Hold(track.box_4, self.time_s)
        for label, hold in list(holds.items()):
            goes_on = hold.update(self.time_s, label in labels, self.options.hold_s)
            subject = self._subjects.get(track, {}).get(label)
            if not goes_on:
                yield from self._stop(subject) if subject else []
                del holds[label]
            elif hold.has_held and track.id is not None:
                if not (subject and subject.is_active):
                    yield from self._begin(track, label, hold.first_box_4, hold.first_s)
                yield from self._move(self._subjects[track][label])

    def _begin(self, track: Track, doing: str | None, box_4: np.ndarray, since_s: float) -> Iterator[Event]:
        """From where it was first seen, so that what it did before it was confirmed is not lost."""
        journey, subjects = Journey(self.options, box_4), self._subjects.setdefault(track, {})
        subject = subjects.setdefault(doing, Subject(track, journey, since_s, since_s, doing))
        journey.counts, journey.seconds = subject.journey.counts, subject.journey.seconds
        subject.journey, subject.is_active = journey, True
        held = [{"type": "held", "name": doing, "duration_s": self.time_s - since_s}] if doing else []
        return self._events(subject, [*held, *journey.move(box_4, since_s)])

    def _move(self, subject: Subject) -> Iterator[Event]:
        subject.last_s = self.time_s
        return self._events(subject, subject.journey.move(subject.track.box_4, self.time_s))

    def _stop(self, subject: Subject) -> Iterator[Event]:
        happenings = subject.journey.end(subject.last_s)
        if subject.doing and subject.is_active:
            duration_s = subject.last_s - self._holds[subject.track][subject.doing].first_s
            happenings.append({"type": "ended", "name": subject.doing, "duration_s": duration_s})
        subject.is_active = False
        return self._events(subject, happenings)

    def _end_tracks(self, finished: list[TrackSummary]) -> Iterator[Event]:
        alive = set(self._tracker.tracks)
        for track in [each for each in self._subjects if each not in alive]:
            for subject in self._subjects.pop(track).values():
                yield from self._stop(subject)
                self._tally.add(subject)
                finished.append(subject.summary(self.options))
        self._holds = {track: holds for track, holds in self._holds.items() if track in alive}

    def _events(self, subject: Subject, happenings: Iterable[Happening]) -> Iterator[Event]:
        for each in happenings:
            box = (subject.track.box_4 * self.scale_4).round(1).tolist()
            yield Event(track_id=subject.track.id or 0, label=subject.label, box=box, **each)

    def _all_subjects(self) -> Iterator[Subject]:
        return (subject for subjects in self._subjects.values() for subject in subjects.values())


def _find_people(found: list[Detection], strengths: list[float], doings: Doings) -> list[int]:
    """The row of `found` for each interaction's person, who is added if need be, and is strong enough to track."""
    rows: dict[tuple[float, ...], int] = {}
    for _, each in doings:
        if (key := tuple(each.person_box)) in rows:
            continue
        overlaps_N = iou(np.array([key]), np.array([person.box for person in found]).reshape(-1, 4))[0]
        if not (overlaps_N > SAME_PERSON_IOU).any():
            rows[key] = len(found)
            found.append(Detection(label=PERSON, score=each.score, box=each.person_box))
            strengths.append(SURE_STRENGTH)
        else:
            rows[key] = int(np.argmax(overlaps_N * np.array(strengths) * (overlaps_N > SAME_PERSON_IOU)))
            strengths[rows[key]] = max(strengths[rows[key]], 1)
    return [rows[tuple(each.person_box)] for _, each in doings]
