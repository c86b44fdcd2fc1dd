"""Serving the `small` design: the detector finds the boxes, and the network judges each pair. Not thread-safe."""

from collections.abc import Callable, Sequence

import numpy as np
from cachetools import LRUCache

from lookalike.export.interactions_stages import CLASSES, PAIRS
from lookalike.models.inp_cc.pair_inputs import PLACEMENT, pair_boxes, pair_inputs, possible_pairs
from lookalike.models.inp_cc.scene import CERTAIN, Boxes, Proposals, Scene, scene_of
from lookalike.models.inp_cc.suppression import suppress_pairs
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.backends.engine import Engine, FeatureMaps
from lookalike.service.detection.embeddings import unit
from lookalike.service.detection.images import EncodedImage
from lookalike.service.interactions.network import CACHED_CLASSES, Asked, Given, Graphs, ModelFolder, Pairs
from lookalike.service.interactions.proposals import propose_boxes
from lookalike.service.settings import Settings
from lookalike.service.text.vocabulary import Names
from lookalike.service.text.words import Words

CACHED_SCENES = 16
PAIRS_AT_ONCE = 1024
USUAL_SCORE = 0.6
"""Of the detector, for the boxes of a true pair."""

Features = Callable[[EncodedImage], tuple[Engine, FeatureMaps]]


class PairNetwork:
    reads_any_word = False

    def __init__(self, folder: ModelFolder, settings: Settings, features: Features, words: Words) -> None:
        """`features` are those of the detector that the model was trained on."""
        self._config, self._features = folder.config, features
        self._graphs = Graphs(folder, settings, threads=1)  # they are tiny
        self._prototypes_KE, self._look_basis = folder.array("prototypes"), folder.array("look_basis")
        vocabulary, verbs_VF, objects_KF = folder.config.vocabulary, *map(folder.array, ("verb_words", "object_words"))
        self.verbs = Names("verb", vocabulary.verbs, vocabulary.synonyms, words.vector, verbs_VF)
        self.objects = Names("object", vocabulary.objects, vocabulary.synonyms, words.vector, objects_KF)
        self._verb_vectors = dict(zip(vocabulary.verbs, verbs_VF, strict=True))
        self._object_vectors = dict(zip([*vocabulary.objects, None], [*objects_KF, 0 * objects_KF[0]], strict=True))
        self._classes = LRUCache[Asked, np.ndarray](CACHED_CLASSES)
        self._scenes = LRUCache[tuple[str, bool], tuple[Proposals, Scene]](CACHED_SCENES)
        self.suppress = suppress_pairs

    def pairs(self, image: EncodedImage, people_N4: np.ndarray | None, objects: Given | None) -> Pairs | None:
        proposals, scene = self._look_at(image, people_given=people_N4 is not None)
        people, things = scene.people if people_N4 is None else proposals.describe(people_N4), scene.objects
        if objects is not None:
            scores_N = objects.scores_N.clip(1e-4, sigmoid(np.array(CERTAIN)))
            things = proposals.describe(objects.boxes_N4, np.log(scores_N / (1 - scores_N), dtype=np.float32))
        pairs_P2 = possible_pairs(people, things, both_given=people_N4 is not None and objects is not None)
        crowded = (people_N4 is None and scene.more_people) or (objects is None and scene.more_objects)
        if not len(pairs_P2):
            return None
        pairs, (person_P, object_P) = self._judge(scene, people, things, pairs_P2), pairs_P2.T
        if people_N4 is None:
            pairs = pairs._replace(confidence_P=_weighed(pairs.confidence_P, people.sureness_N[person_P]))
        if objects is None:
            pairs = pairs._replace(objects_PK=_weighed(pairs.objects_PK, things.evidence_NK[object_P]))
        return pairs._replace(crowded=crowded)

    def describe(self, image: EncodedImage, boxes_N24: np.ndarray) -> Pairs:
        proposals, scene = self._look_at(image, people_given=True)
        people, things = proposals.describe(boxes_N24[:, 0]), proposals.describe(boxes_N24[:, 1])
        return self._judge(scene, people, things, np.arange(len(boxes_N24))[:, None].repeat(2, 1))

    def probabilities(self, pairs: Pairs, classes: Sequence[Asked]) -> np.ndarray:
        found = {each: self._classes[each] for each in classes if each in self._classes}
        if missing := [each for each in dict.fromkeys(classes) if each not in found]:
            verbs_CF = np.stack([self._verb_vectors[verb] for verb, _ in missing])
            objects_CF = np.stack([self._object_vectors[thing] for _, thing in missing])
            (rows,) = self._graphs.run(CLASSES, len(missing), verbs_CF, objects_CF)
            found |= {each: row.copy() for each, row in zip(missing, rows, strict=True)}
            self._classes.update(found)
        classes_CE = np.stack([found[each] for each in classes])
        return sigmoid(pairs.embeddings_PE @ classes_CE[:, :-1].T + classes_CE[:, -1])

    def objects_of(self, verb: str) -> Sequence[str]:
        return self._config.vocabulary.objects

    def _look_at(self, image: EncodedImage, *, people_given: bool) -> tuple[Proposals, Scene]:
        if (both := self._scenes.get((image.sha256, people_given))) is None:
            proposals = propose_boxes(
                *self._features(image), self._prototypes_KE, self._look_basis, people_given=people_given
            )
            both = self._scenes[image.sha256, people_given] = proposals, scene_of(proposals)
        return both

    def _judge(self, scene: Scene, people: Boxes, things: Boxes, pairs_P2: np.ndarray) -> Pairs:
        *shared, _, cues_PC = pair_inputs(scene, people, things, pairs_P2)
        parts = []
        for start in range(0, len(pairs_P2), PAIRS_AT_ONCE):
            own = [array[start : start + PAIRS_AT_ONCE] for array in (pairs_P2, cues_PC)]
            parts.append(self._graphs.run(PAIRS, len(own[0]), *(array[None] for array in [*shared, *own])))
        embeddings_PE, confidence_P, logits_PK = (np.concatenate(each, 1)[0] for each in zip(*parts, strict=True))
        odds_PK = np.exp(logits_PK - logits_PK.max(1, keepdims=True))
        appearances = people.appearance_NRA[pairs_P2[:, 0], 0], things.appearance_NRA[pairs_P2[:, 1], 1]
        # Not the embedding, which knows only the verbs that it was trained on.
        traits = [*appearances, cues_PC[:, PLACEMENT]]
        return Pairs(
            pair_boxes(people, things, pairs_P2),
            sigmoid(confidence_P) ** self._config.gamma,
            np.minimum(sigmoid(cues_PC[:, :2]) / USUAL_SCORE, 1).prod(1),
            embeddings_PE,
            unit(np.concatenate([unit(part) for part in traits], 1)),
            odds_PK / odds_PK.sum(1, keepdims=True),
        )


def _weighed(probabilities: np.ndarray, detector_logits: np.ndarray) -> np.ndarray:
    """On photos that it has not trained on, the network is too sure of boxes that the detector doubts."""
    return np.minimum(probabilities * np.sqrt(sigmoid(detector_logits) / USUAL_SCORE), 1)
