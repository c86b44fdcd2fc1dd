"""How well prompts keep their classes apart."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity


def iisr(prompts_by_class: Sequence[np.ndarray]) -> float | None:
    """The intra-inter similarity ratio: the mean cosine within a class, over that between the means of classes.

    None where it means nothing: without two classes of two prompts each, or if the divisor is not positive.
    """
    classes = [prompts_NE for prompts_NE in prompts_by_class if len(prompts_NE) > 1]
    if len(classes) < 2:
        return None
    within = np.mean([_mean_cosine(prompts_NE) for prompts_NE in classes])
    between = _mean_cosine(np.stack([prompts_NE.mean(0) for prompts_NE in classes]))
    return float(within / between) if between > 0 else None


def _mean_cosine(vectors_NE: np.ndarray) -> float:
    """Over all pairs of different rows."""
    return float(cosine_similarity(vectors_NE)[np.triu_indices(len(vectors_NE), 1)].mean())
