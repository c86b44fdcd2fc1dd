"""Which classes share a pass of the network.

Classes in one pass compete for boxes, which helps to tell look-alikes apart, but moves each other's scores. So classes
that look alike share a pass, and an unrelated class gets its own and changes nothing for the others.
"""

import numpy as np

RELATED_LIKENESS = 0.3
"""Two classes look alike if the cosine of their prototypes' appearance is above this."""
MAX_STORED_PASSES = 3
"""Bounds the time for a large prompt set: the groups that the gate is least sure of share the last pass."""


def plan_passes(appearance_KA: np.ndarray, presence_K: np.ndarray) -> list[np.ndarray]:
    """The indices of each pass's classes. `presence_K` is the gate's logit, and infinite for a drawn class."""
    unit_KA = appearance_KA / np.linalg.norm(appearance_KA, axis=1, keepdims=True)
    groups = sorted(_connected(unit_KA @ unit_KA.T > RELATED_LIKENESS), key=lambda group: -presence_K[group].max())
    alone = sum(np.isinf(presence_K[group]).any() for group in groups) + MAX_STORED_PASSES - 1
    return groups[:alone] + ([np.sort(np.concatenate(groups[alone:]))] if groups[alone:] else [])


def _connected(related_KK: np.ndarray) -> list[np.ndarray]:
    groups, left_K = [], np.ones(len(related_KK), bool)
    while left_K.any():
        before_K, reached = left_K.copy(), np.flatnonzero(left_K)[:1]
        while len(reached):
            left_K[reached] = False
            reached = np.flatnonzero(related_KK[reached].any(0) & left_K)
        groups.append(np.flatnonzero(before_K & ~left_K))
    return groups
