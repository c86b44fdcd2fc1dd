"""How well sentences fit pictures, beside what else the pictures might show."""

from typing import NamedTuple

import numpy as np

from lookalike.models.towers.siglip_sizes import LOGIT_BIAS, LOGIT_SCALE


class Fit(NamedTuple):
    """Of N pictures and K sentences. No column depends on another."""

    logits_NK: np.ndarray
    """The tower's own."""
    leads_NK: np.ndarray
    """Over all of a sentence's rivals together."""
    standings_NK: np.ndarray
    """Standard scores among the rivals' logits, whose level and spread differ from picture to picture."""

    @staticmethod
    def of(
        pictures_ND: np.ndarray,
        sentences_KD: np.ndarray,
        rivals_RD: np.ndarray,
        same_meaning: float,
        allied_RK: np.ndarray | np.bool = np.False_,
    ) -> Fit:
        """A sentence need not lead a rival that is allied to it, or whose cosine to it reaches `same_meaning`."""
        logits_NK, rivals_NR = (tower_logits(pictures_ND, each) for each in (sentences_KD, rivals_RD))
        differs_RK = (rivals_RD @ sentences_KD.T < same_meaning) & ~allied_RK
        return Fit(
            logits_NK,
            logits_NK - np.log(np.exp(rivals_NR) @ differs_RK + 1e-30),
            (logits_NK - rivals_NR.mean(1, keepdims=True)) / rivals_NR.std(1, keepdims=True),
        )


def tower_logits(pictures_ND: np.ndarray, sentences_KD: np.ndarray) -> np.ndarray:
    return LOGIT_SCALE * (pictures_ND @ sentences_KD.T).astype(np.float64) + LOGIT_BIAS
