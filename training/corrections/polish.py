"""A coordinate search on whole runs of corrections. The fit sees single boxes, and not what a user meets next."""

import copy
import itertools
from collections.abc import Collection, Sequence

import numpy as np

from lookalike.models.corrections.rule import NAMES, SIGNS, Corrector
from lookalike.training.corrections.simulation import Task, figures

SEARCHED = tuple(itertools.product(SIGNS, ("distance", "strength"), ("bias", "box_logit", "sure_boxes")))
STEPS = (0.3, 0.3, 0.15)
HARM = 1.0
"""A percent of harmful corrections costs as much as so many mistakes in 100 objects."""
LEAST_GAIN = 0.1


def cost(rule: Corrector, sets: Collection[Sequence[Task]]) -> float:
    rows = [figures(tasks, rule.shifts) for tasks in sets]
    return float(np.mean([each.after + HARM * each.harmful for each in rows]))


def polish(rule: Corrector, sets: Collection[Sequence[Task]]) -> Corrector:
    least = cost(rule, sets)
    for step, (sign, part, name) in itertools.product(STEPS, SEARCHED):
        for change in (step, -step):
            trial = copy.deepcopy(rule)
            trial.weights[sign][part][NAMES[part].index(name)] += change
            if (trial_cost := cost(trial, sets)) < least - LEAST_GAIN:
                rule, least = trial, trial_cost
                break
    return rule
