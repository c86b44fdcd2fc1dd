"""Fitting the weights of the corrections' rule to the answers that simulated users meet."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from lookalike.models.corrections.cues import Cues, Evidence, cues_of
from lookalike.models.corrections.rule import Corrector, shifts
from lookalike.models.corrections.scene import Scene
from lookalike.training.corrections.simulation import Shifts, State, Task, answer, carried_from, correct

BOXES_PER_STATE, MARKS = 48, 9


class Recipe(NamedTuple):
    steps: int = 200
    batch: int = 768
    learning_rate: float = 0.04
    sharpness: float = 3.0
    """Of the smooth count of mistakes."""
    harm: float = 2.0
    """Spoiling a box that was right costs so many times what mending one gains."""
    restraint: float = 0.001
    """The cost of departing from `first_guess`."""


class Samples(NamedTuple):
    """A row for each of some boxes of each state."""

    logits_N: np.ndarray
    wanted_N: np.ndarray
    weights_N: np.ndarray
    cues: list[Cues[np.ndarray]]
    """For each state, padded to `MARKS`."""

    @staticmethod
    def joined(parts: Sequence[Samples]) -> Samples:
        *columns, cues = zip(*parts, strict=True)
        return Samples._make([*map(np.concatenate, columns), [one for each in cues for one in each]])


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


def sample(tasks: Sequence[Task], rule: Shifts, rng: np.random.Generator) -> list[Samples]:
    """For each state of one set, from an orderly user and a haphazard one."""
    runs = [list(correct(task, rule, user)) for user in (None, rng) for task in tasks]
    states = [state for run in runs for state in run[1:]]
    stored = [run for run in runs if run[0].task.episode.drawn is None]
    for run, other in itertools.permutations(stored, 2):
        if other[0].task is not run[0].task and len(other) > 1 and rng.random() < 3 / len(stored):
            states.append(answer(run[0].task, by_hand, carried=carried_from(other[rng.integers(1, len(other))])))
    samples = [_samples_of(state, rng) for state in states]
    # A set weighs more as it has more episodes, and not as they have more objects.
    objects = np.mean([len(task.episode.truth_M4) for task in tasks])
    return [each._replace(weights_N=each.weights_N / (objects + 5)) for each in samples]


def _samples_of(state: State, rng: np.random.Generator) -> Samples:
    scene = state.task.scene
    # Most boxes are plainly wrong. The others are drawn more often, and weigh less to match.
    interest_N = state.free_N * np.where(state.wanted_N, 1, np.exp(scene.logits_N.clip(max=0)))
    chance_N = np.minimum(1, interest_N * BOXES_PER_STATE / max(interest_N.sum(), 1))
    kept = np.flatnonzero(rng.random(len(chance_N)) < chance_N)
    parts = list(cues_of(scene, state.evidence))
    gaps_NMG, *of_boxes = (np.concatenate([part[at] for part in parts])[kept] for at in range(3))

    def padded(array: np.ndarray, mark_axes: int) -> np.ndarray:
        ends = [0, *[MARKS - array.shape[1]] * mark_axes, 0][: array.ndim]
        return np.pad(array, [(0, end) for end in ends])

    among_1MMG, *of_marks = parts[0][3:]
    columns = [padded(gaps_NMG, 1), *of_boxes, padded(among_1MMG, 2), *(padded(each, 1) for each in of_marks)]
    return Samples(scene.logits_N[kept], state.wanted_N[kept], 1 / chance_N[kept], [Cues(*columns)])


def fit(samples: Samples, recipe: Recipe) -> Corrector:
    torch.manual_seed(0)
    logits_N, wanted_N, weights_N = map(torch.from_numpy, samples[:3])
    columns = [torch.from_numpy(np.concatenate(each)) for each in zip(*samples.cues, strict=True)]
    state_N = torch.repeat_interleave(torch.tensor([len(each.gaps_NMG) for each in samples.cues]))
    weights_N = weights_N * torch.where((logits_N >= 0) == wanted_N, recipe.harm, 1)
    draws = torch.multinomial(weights_N, recipe.steps * recipe.batch, replacement=True).view(recipe.steps, -1)

    start = first_guess().weights
    changes = {
        (sign, part): torch.zeros(len(each[part]), requires_grad=True) for sign, each in start.items() for part in each
    }

    def weights() -> dict[str, dict[str, torch.Tensor]]:
        return {
            sign: {part: torch.from_numpy(each[part]) + changes[sign, part] for part in each}
            for sign, each in start.items()
        }

    optimiser = torch.optim.Adam(changes.values())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, total_steps=recipe.steps)
    for rows in draws:
        cues = Cues(*(each[rows] for each in columns[:3]), *(each[state_N[rows]] for each in columns[3:]))
        moved_N = recipe.sharpness * (logits_N[rows] + shifts(weights(), cues, torch))
        mistakes = torch.where(wanted_N[rows], -moved_N, moved_N).sigmoid().mean()
        optimiser.zero_grad()
        (mistakes + recipe.restraint * torch.cat(list(changes.values())).square().sum()).backward()
        optimiser.step()
        schedule.step()
    return Corrector({sign: {part: x.detach().numpy() for part, x in each.items()} for sign, each in weights().items()})
