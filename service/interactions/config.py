"""How the vision-language tower's answers become probabilities of interactions."""

from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.cues import sigmoid


class Calibration(NamedTuple):
    """From cues to a probability."""

    weights: tuple[float, ...]
    bias: float

    def probabilities(self, cues_PCF: np.ndarray) -> np.ndarray:
        return sigmoid(cues_PCF @ self.weights + self.bias)


OPEN_VERB = Calibration((0.27,), 0.11)
TAUGHT_VERB = Calibration((1.63, 9.11), -5.86)
"""Given that the pair interacts. `python -m lookalike.training.calibration.verbs` prints these two."""
ACTION = Calibration((0.29, 0.73), -1.8)
"""Of a sentence's lead over everyday doings and activities, and its standing among them."""
OPEN_OBJECT = Calibration((0.6, 0.5), -0.7)
"""Of its lead over everyday doings, and over "a person without" the object."""
IN_VIEW = Calibration((7.8, 1.8), -7.4)
"""That a box shows a person's head: of the detector's score, and the standing of "a person's head" among things."""
SAME_MEANING, SAME_ACTION = 0.95, 0.9
"""An everyday doing whose cosine to a sentence reaches this is no rival of it: with an object, and without."""
SAME_SENTENCE = 0.999
"""Likewise for a hard negative, which shares all but a word with it."""

LEAST_PERSON_SCORE, SURE_PERSON_SCORE = 0.3, 0.5
"""Of the detector. From the first to the second, the weight of a person's results rises from 0 to 1."""
SAME_PERSON_IOU = 0.5
MAX_PEOPLE = 32
HEAD_SHARES = 0.3, 0.6
"""The square round a head and shoulders is as wide as the person, within these shares of their height."""

FEW_PAIRS, LEAST_PAIR_SCORE = 4, 0.05
MAX_PAIRS, CLEAR_PAIR_SCORE = 32, 0.2
"""Of the pairs with each object, the tower is shown the best few, and any others that are clear."""
UNSEEN_SHARE = 0.2
"""The probability of an open or taught verb, for the pairs that it is not shown."""
SURE_PAIR_SCORE = 0.8
"""What a pair like those of a taught interaction should have, before its verb is weighed."""

GIVEN_OBJECT = Calibration((0.25, 0.3), 1.15)
"""That a caller's box holds an open object: of the name's logit on its crop, and its lead over everyday things."""
REACH = 0.25
"""An object's claim to be a person's falls by a factor of e with a gap of this share of their size."""
