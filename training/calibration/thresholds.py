"""The score from which a box counts."""

from collections.abc import Sequence

import numpy as np

from lookalike.service.detection.config import DetectionConfig
from lookalike.training.rescoring.figures import Answers

TRIED = np.linspace(0.1, 0.8, 15)
OBJECTS_OF_THE_PRIOR = 30
"""The threshold that the run started from weighs as much as so many held-out objects."""


def best_threshold(answers: Sequence[Answers], config: DetectionConfig, prior: float) -> float:
    """For F1 and counts alike. Few images give a jagged curve, so this is the middle of its top, not its peak."""
    choices = [config.model_copy(update={"threshold": threshold}) for threshold in TRIED.tolist()]
    merit_T = np.mean([[each.f1(choice) - each.count_error(choice) / 2 for choice in choices] for each in answers], 0)
    found = np.average(TRIED, weights=np.exp((merit_T - merit_T.max()) / 2))
    objects = sum(len(image.labels) for each in answers for image in each.truth.images) / 2  # each is asked twice
    return round(float(np.average([found, prior], weights=[objects, OBJECTS_OF_THE_PRIOR])), 2)
