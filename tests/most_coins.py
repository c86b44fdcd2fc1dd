"""For tests of what carries results. They record a weakness: the few faintest coins score near the default threshold,
and drop out once the photo has been compressed, resized or mirrored. test_detect.py holds the true count."""

import pytest
from harness import coins_hit

MOST_COINS = pytest.approx(22, abs=2)


def are_the_coins(boxes):
    """Whether each box is on a coin of its own, and most of the 24 coins have one."""
    hits = coins_hit([box if isinstance(box, dict) else {"box": box} for box in boxes])
    return max(hits) == 1 and sum(hits) == len(boxes) == MOST_COINS
