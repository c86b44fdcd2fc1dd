"""Which images to review first."""

import math
from collections import defaultdict

from lookalike.service.schema.messages import DetectResponse


def doubt(result: DetectResponse) -> float:
    """A box at its threshold counts 1, and a certain one 0. An image with no box counts 1, as all may have been missed.

    Each class adds the root of its sum, since the tenth doubtful box of a class teaches less than the first of another.
    """
    by_class = defaultdict[str, float](float)
    for each in result.detections:
        margin = 1 - result.thresholds.get(each.label, result.threshold)
        by_class[each.label] += min(1, (1 - each.score) / margin) if margin else 0
    return sum(map(math.sqrt, by_class.values())) if by_class else 1
