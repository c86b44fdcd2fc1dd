"""Interactions by example: what a prompt set's person-and-object pairs teach."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.embeddings import Embeddings, unit
from lookalike.service.interactions.config import SURE_PAIR_SCORE
from lookalike.service.schema.doings import taught_label
from lookalike.service.schema.messages import StoredExample, StoredInteraction
from lookalike.service.text.tower import Tower
from lookalike.service.text.vocabulary import root


def doings_of(tower: Tower, glances_ND: np.ndarray) -> np.ndarray:
    """[N, R]: how well each everyday doing fits. The tower's own vectors say more of the scene than of the deed."""
    doings_RD = tower.everyday["doings"]
    return unit(glances_ND @ (doings_RD - doings_RD.mean(0)).T)


def packed(confidence_N: np.ndarray, doings_NR: np.ndarray, traits_NV: np.ndarray, objects: Embeddings) -> np.ndarray:
    """An example's vector: the length of the next three, and then each of the arguments."""
    pairs_NV = np.column_stack([confidence_N, doings_NR, traits_NV])
    return np.concatenate([np.full((len(pairs_NV), 1), pairs_NV.shape[1]), pairs_NV, objects.packed()], 1)


def object_example(each: StoredInteraction, label: str) -> StoredExample:
    return StoredExample(id=each.id, label=label, box=each.object_box, negative=False, image_sha256=each.image_sha256)


class MeanExample(NamedTuple):
    confidence: float
    """The network's, that the examples interact."""
    likeness_V: np.ndarray
    """Their doings and traits."""

    def credited(self, involved_P: np.ndarray, contact_P: np.ndarray) -> np.ndarray:
        """Pairs in contact get back as much as the network doubts the examples, which are known to interact."""
        doubt = max(SURE_PAIR_SCORE - self.confidence, 0)
        return np.clip(SURE_PAIR_SCORE * contact_P, involved_P, involved_P + doubt * contact_P)


class Taught:
    def __init__(
        self, examples: Sequence[StoredInteraction], vectors_NV: np.ndarray, thresholds: Mapping[str, float] = {}
    ) -> None:
        """`thresholds` are all those of the set."""
        split = 1 + int(vectors_NV[0, 0]) if examples else 0
        rows, spelt, labels = defaultdict(list), dict[tuple[str, str], tuple[str, str]](), dict[str, str]()
        for index, each in enumerate(examples):
            verb, thing = root(each.verb), root(each.object)
            spelt.setdefault((verb, thing), (each.verb, each.object))
            labels.setdefault(thing, each.object)
            for key in ((verb, thing), (verb, None)):
                rows[key].append(index)
        self.classes = list(spelt.values())
        """As their first examples spell them."""
        means = {key: vectors_NV[indices, 1:split].mean(0) for key, indices in rows.items()}
        self._means = {key: MeanExample(float(mean_V[0]), mean_V[1:]) for key, mean_V in means.items()}
        self._thresholds = {
            (root(each.verb), root(each.object)): thresholds[taught_label(each)]
            for each in sorted(examples, key=taught_label)
            if taught_label(each) in thresholds
        }
        things = [object_example(each, labels[root(each.object)]) for each in examples]
        self.objects = ClassList.of(things, Embeddings.unpacked(vectors_NV[:, split:]))

    def mean_example(self, verb: str, thing: str) -> MeanExample | None:
        """Of the verb's examples with that object, or else with any."""
        if not self._means:
            return None
        return self._means.get((root(verb), root(thing)), self._means.get((root(verb), None)))

    def threshold(self, verb: str, thing: str, usual: float) -> float:
        return self._thresholds.get((root(verb), root(thing)), usual) if self._thresholds else usual

    @property
    def nbytes(self) -> int:
        return self.objects.nbytes + sum(mean.likeness_V.nbytes for mean in self._means.values())


def likeness_cues(doings_PR: np.ndarray, traits_PV: np.ndarray, mean_V: np.ndarray) -> np.ndarray:
    """[P, 2]: the mean cosine to a class's examples, by the tower and by the network's traits."""
    doings_R, traits_V = np.split(mean_V, [doings_PR.shape[1]])
    return np.column_stack([doings_PR @ doings_R, traits_PV @ traits_V])


NOTHING_TAUGHT = Taught([], np.zeros((0, 0), np.float32))
