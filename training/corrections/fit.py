"""Fitting the weights of the corrections' rule to the answers that simulated users meet.

Array names end in S for steps, each of which is one correction, and N for some of its boxes.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from lookalike.models.corrections.cues import Cues, Evidence, cues_of
from lookalike.models.corrections.rule import Corrector, shifts
from lookalike.models.corrections.scene import Scene
from lookalike.training.corrections.simulation import (
    Shifts,
    State,
    Task,
    answer,
    carried_from,
    correct,
    first_negatives,
)

BOXES, MARKS = 48, 9
NAMED_WEIGHT = 2
"""A photo gives one episode from a name, and up to three from examples."""


class Recipe(NamedTuple):
    rounds: int = 3
    """Each adds the steps of users who meet the weights of the round before."""
    updates: int = 300
    batch: int = 64
    learning_rate: float = 0.04
    sharpness: float = 3.0
    """Of the smooth count of mistakes."""
    harm: float = 6.0
    """The further cost of each mistake that a correction adds, on balance."""
    loss: float = 8.0
    """And of each right box that it takes away, times the share of them that it takes."""
    restraint: float = 0.0005
    """The cost of departing from the first weights."""


class Step(NamedTuple):
    """Some boxes before and after a correction, padded to `BOXES` and `MARKS`."""

    before: Cues[np.ndarray]
    after: Cues[np.ndarray]
    wanted_N: np.ndarray
    counts_N: np.ndarray
    """How many boxes each stands for."""
    weight: float


def first_guess() -> Corrector:
    def of_sign(goal_logit: float, most_gap: float, reach: float) -> dict[str, dict[str, float]]:
        gaps = {
            "relative_appearance": 0.6,
            "detail": 0.1,
            "scale": 0.15,
            "colour": 0.1,
            "contrast": 0.08,
            "sketch": 0.15,
        }
        shape = {"goal_logit": goal_logit, "log_most_gap": math.log(most_gap), "mark_rival": 0.7, "box_rival": 0.3}
        return {
            "log_gap": defaultdict(lambda: math.log(0.02), {name: math.log(each) for name, each in gaps.items()}),
            "shape": shape | {"log_steepness": math.log(3)},
            "strength": defaultdict(float),
            "distance": defaultdict(float, bias=-math.log(reach)),
        }

    return Corrector.named({"positive": of_sign(1.85, 1.2, 0.6), "negative": of_sign(0.95, 2, 1.0)})


def by_hand(scene: Scene, _: Evidence) -> np.ndarray:
    return np.zeros(len(scene.logits_N))


def sample(tasks: Sequence[Task], rule: Shifts, rng: np.random.Generator) -> list[Step]:
    """Of one set: from an orderly user and a haphazard one, from first negatives, and from other photos."""
    runs = [list(correct(task, rule, user)) for user in (None, rng) for task in tasks]
    pairs = [pair for run in runs for pair in itertools.pairwise(run)]
    pairs += [(run[0], state) for run in runs[: len(tasks)] for state in first_negatives(run[0], by_hand, rng)]
    for run, other in itertools.permutations(runs, 2):
        if run[0].task.shares_set_with(other[0].task) and len(other) > 1 and rng.random() < 2 / len(tasks):
            carried = carried_from(other[rng.choice([1, rng.integers(1, len(other))])])
            pairs.append((run[0], answer(run[0].task, by_hand, carried=carried)))
    # A mistake counts for less in a set of crowds, so that one such set does not decide alone.
    weight = (10 * (np.mean([len(task.episode.truth_M4) for task in tasks]) + 5)) ** -0.5
    return [_step(*pair, weight * (NAMED_WEIGHT if pair[0].task.episode.named else 1), rng) for pair in pairs]


def _step(before: State, after: State, weight: float, rng: np.random.Generator) -> Step:
    scene = after.task.scene
    # Most boxes are plainly wrong. The others are drawn more often, and count for less to match.
    interest_N = after.free_N * np.where(after.wanted_N, 1, np.exp(1.5 * scene.logits_N.clip(max=0)))
    chance_N = np.minimum(1, interest_N * 0.9 * BOXES / max(interest_N.sum(), 1))
    kept = rng.permutation(np.flatnonzero(rng.random(len(chance_N)) < chance_N))[:BOXES]

    def cues(evidence: Evidence) -> Cues[np.ndarray]:
        parts = list(cues_of(scene, evidence))
        columns = [*(np.concatenate([part[at] for part in parts])[kept] for at in range(3)), *parts[0][3:]]
        sizes = [(BOXES, MARKS), (BOXES,), (BOXES,), (MARKS, MARKS), *[(MARKS,)] * 4]
        return Cues(*map(_padded, columns, sizes, strict=True))

    now = cues(after.evidence)
    then = cues(before.evidence) if before.evidence.corrects_M.any() else now._replace(corrects_M=0 * now.corrects_M)
    return Step(then, now, _padded(after.wanted_N[kept], (BOXES,)), _padded(1 / chance_N[kept], (BOXES,)), weight)


def _padded(array: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
    padded = np.zeros(sizes + array.shape[len(sizes) :], np.float32)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def fit(sets: Collection[Sequence[Task]], rule: Corrector, recipe: Recipe) -> Corrector:
    """Starts from `rule`."""
    rng, steps = np.random.default_rng(0), list[Step]()
    for _ in range(recipe.rounds):
        steps += [step for tasks in sets for step in sample(tasks, rule.shifts, rng)]
        rule = descend(steps, rule, recipe)
    return rule


def descend(steps: Sequence[Step], start: Corrector, recipe: Recipe) -> Corrector:
    torch.manual_seed(0)
    changes = {
        (sign, part): torch.zeros(len(each[part]), requires_grad=True)
        for sign, each in start.weights.items()
        for part in each
    }

    def weights() -> dict[str, dict[str, torch.Tensor]]:
        return {
            sign: {part: torch.from_numpy(each[part]) + changes[sign, part] for part in each}
            for sign, each in start.weights.items()
        }

    optimiser = torch.optim.Adam(changes.values())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, recipe.updates, pct_start=0.15)
    for rows in torch.randint(len(steps), (recipe.updates, recipe.batch)).tolist():
        cost = _cost(weights(), [steps[row] for row in rows], recipe)
        optimiser.zero_grad()
        (cost + recipe.restraint * torch.cat(list(changes.values())).square().sum()).backward()
        optimiser.step()
        schedule.step()
    return Corrector({sign: {part: x.detach().numpy() for part, x in each.items()} for sign, each in weights().items()})


def _cost(weights: dict[str, dict[str, torch.Tensor]], steps: Sequence[Step], recipe: Recipe) -> torch.Tensor:
    def stacked(arrays: Sequence[Any]) -> torch.Tensor:
        return torch.from_numpy(np.array(arrays, np.float32))

    def shown(of_steps: Sequence[Cues[np.ndarray]]) -> torch.Tensor:
        cues = Cues(*map(stacked, zip(*of_steps, strict=True)))
        return (recipe.sharpness * (cues.logits_N + shifts(weights, cues, torch))).sigmoid()

    before, after, *columns = zip(*steps, strict=True)
    before_SN, after_SN, (wanted_SN, counts_SN, weights_S) = shown(before), shown(after), map(stacked, columns)
    then_S, now_S = ((counts_SN * (each_SN - wanted_SN).abs()).sum(1) for each_SN in (before_SN, after_SN))
    right_S = (counts_SN * wanted_SN * before_SN).sum(1).detach()
    lost_S = (counts_SN * wanted_SN * (before_SN - after_SN).clip(0)).sum(1)
    return (
        weights_S
        @ (now_S + recipe.harm * (now_S - then_S).clip(0) + recipe.loss * lost_S**2 / (right_S + 2))
        / len(steps)
    )
