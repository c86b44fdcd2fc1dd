"""Asking the vision-language tower what the people in some crops are doing."""

from collections.abc import Sequence

import numpy as np

from lookalike.models.everyday import doing_sentence
from lookalike.service.interactions.config import SAME_MEANING, Weights
from lookalike.service.text.matching import Fit, tower_logits
from lookalike.service.text.tower import Tower


def doing_probabilities(
    tower: Tower, pictures_ND: np.ndarray, phrases: Sequence[str], weights: Weights, contrast: str | None = None
) -> np.ndarray:
    """[N, K]. `contrast` is the phrase of a person who has to do with the same things, but does not do this."""
    sentences_KD = tower.read([doing_sentence(phrase) for phrase in phrases])
    fit, bias_NK = Fit.of(pictures_ND, sentences_KD, tower.everyday["doings"], SAME_MEANING), np.array(weights.bias)
    if contrast is not None:
        contrast_N1 = tower_logits(pictures_ND, tower.read([doing_sentence(contrast)]))
        bias_NK = bias_NK + weights.contrast * (fit.logits_NK - contrast_N1)
    return fit.probabilities(weights.logit, weights.lead, bias_NK)
