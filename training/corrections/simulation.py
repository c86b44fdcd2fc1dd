"""A user who corrects an episode, one mistake at a time. A mistake is a false box or a missed object, at IoU 0.5."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.corrections.cues import Evidence
from lookalike.models.corrections.scene import Scene
from lookalike.models.overlap import areas, iou
from lookalike.models.rescoring.traits import Descriptors
from lookalike.service.detection.config import DetectionConfig
from lookalike.service.detection.corrections import without_new_duplicates
from lookalike.service.detection.rescoring import logit
from lookalike.training.corrections.episodes import Episode

ROUNDS, FIRST_NEGATIVES, HIT_IOU = 5, 3, 0.5
CONFIG = DetectionConfig()

type Shifts = Callable[[Scene, Evidence], np.ndarray]


class Task:
    def __init__(self, episode: Episode) -> None:
        self.episode, boxes_N4 = episode, episode.boxes_N4
        self.scene = Scene(boxes_N4, logit(episode.scores_N) - logit(CONFIG.threshold), episode.descriptors)
        self.fit_NM = iou(boxes_N4, episode.truth_M4)

    def shares_set_with(self, other: Task) -> bool:
        """Whether the two are different photos, searched with the same stored examples or name."""
        own, its = self.episode, other.episode
        return self is not other and own.drawn is None and its.drawn is None and own.named == its.named


class State(NamedTuple):
    """An answer, after some corrections."""

    task: Task
    evidence: Evidence
    free_N: np.ndarray
    """The boxes that no example pins."""
    wanted_N: np.ndarray
    """The best of them on each object that is not pinned."""
    false: list[int]
    """Surest first."""
    missed: list[int]

    @property
    def mistakes(self) -> int:
        return len(self.false) + len(self.missed)


def answer(
    task: Task, shifts: Shifts, added: Sequence[int] = (), removed: Sequence[int] = (), carried: Evidence | None = None
) -> State:
    """`added` are true objects, `removed` the network's boxes, and `carried` has the corrections of another image."""
    episode, scene, rules = task.episode, task.scene, CONFIG.pinning
    drawn, gone = np.array([*([] if episode.drawn is None else [episode.drawn]), *added], int), np.array(removed, int)
    here = Evidence(
        Descriptors.joined([episode.true_descriptors.select(drawn), episode.descriptors.select(gone)]),
        np.concatenate([episode.truth_M4[drawn], episode.boxes_N4[gone]]),
        np.arange(count := len(drawn) + len(gone)) >= len(drawn),
        np.ones(count, bool),
        np.arange(count) >= len(drawn) - len(added),
    )
    whole_image_M4 = np.tile(np.array([0, 0, 1, 1], np.float32), (episode.stored.size, 1))
    stored = Evidence(episode.stored, whole_image_M4, *np.zeros((3, episode.stored.size), bool))
    evidence = Evidence.joined([here, stored, *([carried] if carried else [])])
    logits_N = scene.logits_N
    if evidence.corrects_M.any():
        logits_N = without_new_duplicates(scene, logits_N + shifts(scene, evidence), CONFIG.correcting)

    free_N = (task.fit_NM[:, drawn] < rules.same_object_iou).all(1)
    free_N &= (iou(episode.boxes_N4, episode.boxes_N4[gone]) <= rules.same_box_iou).all(1)
    open_NM = np.where((task.fit_NM >= HIT_IOU) & free_N[:, None], task.fit_NM, 0)
    open_NM[:, drawn] = 0
    wanted_N = np.zeros(len(free_N), bool)
    wanted_N[(open_NM > 0).argmax(0)[open_NM.any(0)]] = True
    left_M, false = ~np.isin(np.arange(len(episode.truth_M4)), drawn), []
    shown = np.flatnonzero(free_N & (logits_N >= 0))
    for row in shown[np.argsort(-logits_N[shown])]:
        if (fit_M := open_NM[row] * left_M).any():
            left_M[fit_M.argmax()] = False
        else:
            false.append(row)
    return State(task, evidence, free_N, wanted_N, false, np.flatnonzero(left_M).tolist())


def correct(task: Task, shifts: Shifts, rng: np.random.Generator | None = None) -> Iterator[State]:
    """The answer before each correction and after the last.

    The user fixes the surest false box or the largest missed object, whichever kind is commoner. With `rng`, any.
    """
    added, removed = list[int](), list[int]()
    yield (state := answer(task, shifts))
    while state.mistakes and len(added) + len(removed) < ROUNDS:
        if rng is None:
            largest = areas(task.episode.truth_M4[state.missed]).argmax() if state.missed else 0
            choice = 0 if len(state.false) > len(state.missed) else len(state.false) + largest
        else:
            choice = rng.integers(state.mistakes)
        (removed if choice < len(state.false) else added).append([*state.false, *state.missed][choice])
        yield (state := answer(task, shifts, added, removed))


def first_negatives(first: State, shifts: Shifts, rng: np.random.Generator) -> list[State]:
    """The answers after one negative each, on any of the first answer's false boxes."""
    return [answer(first.task, shifts, removed=[row]) for row in rng.permutation(first.false)[:FIRST_NEGATIVES]]


def carried_from(state: State) -> Evidence:
    """Its corrections, as a set would hold them for other images."""
    corrections = state.evidence.select(state.evidence.corrects_M)
    return corrections._replace(here_M=np.zeros_like(corrections.here_M))


class Figures(NamedTuple):
    """Mistakes are per 100 objects."""

    before: float
    by_hand: float
    """If each correction fixed its own box and nothing else."""
    after: float
    harmful: float
    """The percentage of corrections that left more mistakes than they met."""
    worst_added: float
    worst_lost: float
    """The mistakes added, and the right boxes lost, by each of the worst tenth of first negatives."""
    stored_before: float
    stored_after: float
    """With a set, before and after the corrections of one other image are added to it."""


def figures(tasks: Sequence[Task], shifts: Shifts) -> Figures:
    runs = [list(correct(task, shifts)) for task in tasks]
    steps = np.concatenate([np.diff([state.mistakes for state in run]) for run in runs])
    ends_T3 = np.array([[run[0].mistakes, max(run[0].mistakes - ROUNDS, 0), run[-1].mistakes] for run in runs])
    objects = sum(len(task.episode.truth_M4) for task in tasks)
    carried_3, rng = np.zeros(3), np.random.default_rng(0)
    stored = sorted(
        (run for run in runs if run[0].task.episode.drawn is None), key=lambda run: run[0].task.episode.named
    )
    for (first, *_), other in itertools.pairwise(stored):
        if not first.task.shares_set_with(other[0].task):
            continue
        taught = answer(first.task, shifts, carried=carried_from(other[-1]))
        carried_3 += first.mistakes, taught.mistakes, len(first.task.episode.truth_M4)
    harmful = 100 * (steps > 0).sum() / max(len(steps), 1)
    harms = [
        (after.mistakes - first.mistakes, len({*after.missed} - {*first.missed}))
        for first, *_ in runs
        for after in first_negatives(first, shifts, rng)
    ]
    worst_2 = np.sort(harms or [(0, 0)], 0)[len(harms) * 9 // 10 :].mean(0)
    return Figures._make(
        [*100 * ends_T3.sum(0) / objects, harmful, *worst_2, *100 * carried_3[:2] / max(carried_3[2], 1)]
    )
