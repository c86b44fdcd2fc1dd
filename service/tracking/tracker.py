"""Which box of a frame continues which track: by where it is, its size, its label and what it looks like."""

from dataclasses import dataclass, field
from itertools import compress, count
from typing import NamedTuple

import lap
import numpy as np

from lookalike.models.overlap import areas, intersections
from lookalike.service.tracking import appearance, motion

MAX_TRACKS = 2_000
"""At one time. It is also the most boxes of a frame that are looked at."""
LONGEST_STEP_S = 1.0
"""A longer wait for a frame counts as this long, so that neither a slow model nor an outage ends every track."""
CONFIRMING_FRAMES, CONFIRMING_S, CONFIRMING_EVIDENCE = 2, 0.1, 0.7
"""A track gets its id after so many frames, so long, and once the logarithms of its strengths add up to this."""
UNDOUBTED_S = 2.0
"""Or once it has lasted this long, however narrowly its boxes reach the threshold. One of them must be convincing."""
TENTATIVE_S = 0.3
"""Until then, it ends when it has been missed for this long."""
MAX_COST = 15.0
"""Costs are negative log likelihoods."""
LABEL_COST, WEAK_COST, LOST_COST, TENTATIVE_COST = 2.0, 5.0, 1.0, 1.0
ALIKE_COST = 3.0
LABEL_MEMORY, FADED_VOTES = 0.98, 0.1
PART_SHARE, SAME_IOU = 0.8, 0.6
"""A box that has this share inside a better one starts no track, unless it is `SURE_STRENGTH` itself.
One that overlaps a better one by this much is the same object again."""
SURE_STRENGTH = 2.0


class Boxes(NamedTuple):
    """A frame's, best first."""

    boxes_N4: np.ndarray
    strengths_N: np.ndarray
    """Under 1 for a box that is under its threshold."""
    convincing_N: np.ndarray
    """Whether each is enough to show that its track is of a real object."""
    labels_N: np.ndarray
    looks_ND: np.ndarray
    """Unit vectors, or zeros if there are no pixels to go by."""


@dataclass(eq=False, slots=True)
class Track:
    first_box_4: np.ndarray
    first_s: float
    box_4: np.ndarray
    id: int | None = None
    """None until it is confirmed."""
    label: str = ""
    """The one that its boxes have mostly had."""
    frames: int = 0
    missed_s: float = 0
    evidence: float = 0
    has_convinced: bool = False
    votes: dict[str, float] = field(default_factory=dict)


class Tracker:
    def __init__(self, forget_s: float) -> None:
        self.tracks: list[Track] = []
        self._forget_s, self._ids = forget_s, count(1)
        self._states_T = np.zeros(0, motion.STATE)
        self._looks_T = np.zeros(0, appearance.MEMORY)
        self._time_s = 0.0

    def update(self, time_s: float, found: Boxes, frame_wh: np.ndarray) -> list[Track | None]:
        """Each box's track. Time must not run backwards."""
        step_s, self._time_s = min(time_s - self._time_s, LONGEST_STEP_S), time_s
        motion.predict(self._states_T, step_s)
        repeats_N, parts_N = _repeats_and_parts(found)
        track_P, box_P = self._match(found, ~repeats_N)

        self._states_T[track_P] = motion.corrected(self._states_T[track_P], found.boxes_N4[box_P])
        frames_P = np.array([self.tracks[index].frames for index in track_P])
        self._looks_T[track_P] = appearance.refreshed(
            self._looks_T[track_P], found.looks_ND[box_P], found.strengths_N[box_P].clip(max=1), frames_P, step_s
        )
        owners: list[Track | None] = [None] * len(found.boxes_N4)
        for track in self.tracks:
            track.missed_s += step_s
        for index, row in zip(track_P, box_P, strict=True):
            owners[row] = self._see(self.tracks[index], found, row)

        kept_T = self._going_on(frame_wh)
        moving_T = np.array([each.id is not None and not each.missed_s for each in self.tracks], bool)
        starts_N = (found.strengths_N >= np.where(parts_N, SURE_STRENGTH, 1)) & ~repeats_N
        starts_N[box_P] = False
        new_P = np.flatnonzero(starts_N)[: MAX_TRACKS - kept_T.sum()]
        started_P = motion.start(found.boxes_N4[new_P], self._states_T[moving_T])
        self._states_T = np.concatenate([self._states_T[kept_T], started_P])
        self._looks_T = np.concatenate([self._looks_T[kept_T], appearance.start(found.looks_ND[new_P])])
        self.tracks = list(compress(self.tracks, kept_T))
        for row, box_4 in zip(new_P, found.boxes_N4[new_P], strict=True):
            self.tracks.append(track := Track(box_4, time_s, box_4))
            owners[row] = self._see(track, found, row)
        return owners

    def _going_on(self, frame_wh: np.ndarray) -> np.ndarray:
        """[T]. One that has left the frame ends at once, or it would pass to the next object to come in there."""
        missed_T = np.array([each.missed_s for each in self.tracks])
        is_outside_T = ((self._states_T["centre"] < 0) | (self._states_T["centre"] > frame_wh)).any(1)
        return missed_T <= np.where(is_outside_T, 0, [self._forget_s if e.id else TENTATIVE_S for e in self.tracks])

    def _match(self, found: Boxes, usable_N: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not (self.tracks and usable_N.any()):
            return np.zeros(0, int), np.zeros(0, int)
        lost_T = np.array([each.missed_s > 0 for each in self.tracks])
        tentative_T = np.array([each.id is None for each in self.tracks])
        weak_N = found.strengths_N < 1
        costs_TN = motion.size_costs(self._states_T, found.boxes_N4) + appearance.costs(self._looks_T, found.looks_ND)
        costs_TN += LABEL_COST * (np.array([each.label for each in self.tracks])[:, None] != found.labels_N)
        alike_TN = (costs_TN < ALIKE_COST) & ~weak_N & usable_N

        shifted_T = self._states_T.copy()
        shift_2 = motion.common_shift(shifted_T[~lost_T], found.boxes_N4, alike_TN[~lost_T])
        shifted_T["centre"] += shift_2
        costs_TN += motion.place_costs(shifted_T, found.boxes_N4) + WEAK_COST * np.outer(1 + lost_T, weak_N)
        costs_TN += (LOST_COST * lost_T + TENTATIVE_COST * tentative_T)[:, None]
        costs_TN[~usable_N | (tentative_T[:, None] & weak_N)] = 2 * MAX_COST
        box_T = lap.lapjv(costs_TN, extend_cost=True, cost_limit=MAX_COST)[1]
        self._states_T["centre"][box_T < 0] += shift_2
        return np.flatnonzero(box_T >= 0), box_T[box_T >= 0]

    def _see(self, track: Track, found: Boxes, row: int) -> Track:
        strength = float(found.strengths_N[row])
        track.box_4, track.missed_s = found.boxes_N4[row].copy(), 0
        track.frames += 1
        track.evidence += np.log(strength)
        track.has_convinced |= bool(found.convincing_N[row])
        label = str(found.labels_N[row])
        track.votes = {each: LABEL_MEMORY * votes for each, votes in track.votes.items() if votes > FADED_VOTES}
        track.votes[label] = track.votes.get(label, 0) + strength / (1 + strength)
        track.label = max(track.votes, key=track.votes.__getitem__)
        age_s = self._time_s - track.first_s
        is_sure = track.has_convinced and (track.evidence >= CONFIRMING_EVIDENCE or age_s >= UNDOUBTED_S)
        if track.id is None and is_sure and track.frames >= CONFIRMING_FRAMES and age_s >= CONFIRMING_S - 1e-6:
            track.id = next(self._ids)
        return track


def _repeats_and_parts(found: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """[N] each. A box of another label is a repeat only if it is weak: a rider and a bicycle may share a box."""
    shared_NN, areas_N = np.tril(intersections(found.boxes_N4, found.boxes_N4), -1), areas(found.boxes_N4)
    same_NN = found.labels_N[:, None] == found.labels_N
    repeats_NN = shared_NN > SAME_IOU * (areas_N[:, None] + areas_N - shared_NN)
    parts_NN = shared_NN > PART_SHARE * np.minimum(areas_N[:, None], areas_N)
    return (repeats_NN & (same_NN | (found.strengths_N < 1)[:, None])).any(1), (parts_NN & same_NN).any(1)
