"""How well sentences fit pictures, beside what else the pictures might show."""

from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.towers.siglip_sizes import LOGIT_BIAS, LOGIT_SCALE


class Fit(NamedTuple):
    """Of N pictures and K sentences. No column depends on another."""

    logits_NK: np.ndarray
    """The tower's own."""
    leads_NK: np.ndarray
    """Over all of a sentence's rivals together."""

    @staticmethod
    def of(pictures_ND: np.ndarray, sentences_KD: np.ndarray, rivals_RD: np.ndarray, same_meaning: float) -> Fit:
        """A rival whose cosine to a sentence reaches `same_meaning` is no rival of it."""
        logits_NK, rivals_NR = (tower_logits(pictures_ND, each) for each in (sentences_KD, rivals_RD))
        differs_RK = rivals_RD @ sentences_KD.T < same_meaning
        return Fit(logits_NK, logits_NK - np.log(np.exp(rivals_NR) @ differs_RK + 1e-30))

    def probabilities(self, logit_weight: float, lead_weight: float, bias: np.ndarray | float) -> np.ndarray:
        return sigmoid(logit_weight * self.logits_NK + lead_weight * self.leads_NK + bias)


def tower_logits(pictures_ND: np.ndarray, sentences_KD: np.ndarray) -> np.ndarray:
    return LOGIT_SCALE * (pictures_ND @ sentences_KD.T).astype(np.float64) + LOGIT_BIAS
