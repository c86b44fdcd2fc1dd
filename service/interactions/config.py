"""How the vision-language tower's answers become probabilities of interactions."""

from typing import NamedTuple


class Weights(NamedTuple):
    """Of the terms of a logit."""

    logit: float
    """The tower's own."""
    lead: float
    """Over everyday doings."""
    contrast: float
    """Over a sentence that has the same nouns, and so is hard to tell from it."""
    bias: float


ACTION = Weights(0.2, 0.4, 0, 0.2)
OPEN_VERB = Weights(0, 0.12, 0.37, -0.2)
OPEN_OBJECT = Weights(0, 0.6, 0.5, -0.7)
SAME_MEANING = 0.95
"""An everyday doing whose cosine to a sentence reaches this is no rival of it."""

LEAST_PERSON_SCORE, SURE_PERSON_SCORE = 0.3, 0.5
"""Of the detector. From the first to the second, the weight of a person's results rises from 0 to 1."""
SAME_PERSON_IOU = 0.5
MAX_PEOPLE = 32
HEAD_SHARES = 0.3, 0.6
"""The square round a head and shoulders is as wide as the person, within these shares of their height."""

PAIRS_PER_OBJECT = 6
LEAST_PAIR_SCORE = 0.05
"""For an open verb, the tower is shown so many pairs with each object, of those that reach this."""
PAIR_POWER = 0.5
"""The network's confidence in a pair counts for less with a verb that it never learnt."""
UNSEEN_SHARE = 0.05
"""Of the network's own guess, for the pairs that the tower is not shown."""

GIVEN_BOX_SCORE = 0.3
"""What a caller's box counts as when the tower names it: a usual candidate, since it need not hold the thing."""
REACH = 0.25
"""An object's claim to be a person's falls by a factor of e with a gap of this share of their size."""
