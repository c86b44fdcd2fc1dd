"""Verbs that the network never learnt. It says who has to do with what, and the tower says how."""

from collections.abc import Sequence

import numpy as np

from lookalike.models.everyday import doing_sentence
from lookalike.service.interactions.config import SAME_SENTENCE
from lookalike.service.text.matching import Fit
from lookalike.service.text.phrases import noun_phrase, pair_phrase
from lookalike.service.text.tower import Tower

HARD_NEGATIVES = "and", "holding", "standing near", "looking at"
"""What else a person may have to do with any object."""


def verb_cues(tower: Tower, glances_PD: np.ndarray, verbs: Sequence[str], thing: str) -> np.ndarray:
    """[P, V, 1]: each sentence's lead over the hard negatives."""
    sentences_VD = tower.read([doing_sentence(pair_phrase(verb, thing)) for verb in verbs])
    negatives_RD = tower.read([doing_sentence(f"{each} {noun_phrase(thing)}") for each in HARD_NEGATIVES])
    return Fit.of(glances_PD, sentences_VD, negatives_RD, SAME_SENTENCE).leads_NK[..., None]
