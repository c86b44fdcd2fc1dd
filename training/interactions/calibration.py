"""Concept calibration: which classes a step has to tell its true ones from."""

from collections.abc import Collection, Sequence

import numpy as np
from sklearn.cluster import KMeans

from lookalike.models.inp_cc.config import InteractionClass
from lookalike.training.interactions.config import Calibration
from lookalike.training.interactions.descriptions import embed_descriptions


def cluster(vectors_CF: np.ndarray, count: int) -> np.ndarray:
    """[C]: k-means. The seed is fixed, so that all ranks and all runs agree."""
    return KMeans(min(count, len(vectors_CF)), n_init=3, random_state=0).fit_predict(vectors_CF)


class LabelSets:
    def __init__(self, classes: Sequence[InteractionClass], config: Calibration) -> None:
        self.config, self._classes_C2 = config, np.array(classes)
        self.cluster_C = np.zeros(len(classes), int)
        if config.negatives in ("hard", "easy"):
            self.cluster_C = cluster(embed_descriptions(classes, config), config.clusters)

    def draw(self, true: Collection[int], rng: np.random.Generator) -> list[int]:
        """The indices of a step's classes: its true ones, in order, and then its negatives."""
        config, own = self.config, sorted(set(true))
        other_C = ~np.isin(np.arange(len(self.cluster_C)), own)
        near_C = np.isin(self.cluster_C, self.cluster_C[own])
        allowed_C = {"hard": near_C, "easy": ~near_C, "random": other_C, "none": ~other_C}[config.negatives]
        negatives = set(rng.permutation(np.flatnonzero(other_C & allowed_C))[: config.count].tolist())
        if config.related:
            verb_C, object_C = (np.isin(names_C, names_C[own]) for names_C in self._classes_C2.T)
            negatives.update(np.flatnonzero(other_C & (verb_C | object_C)).tolist())
        return own + sorted(negatives)
