"""Serving the paper's design, whose own queries find the pairs. Not thread-safe."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from cachetools import LRUCache

from lookalike.export.interactions_stages import CLASSES, PAIRS, TOKENIZER_FILE
from lookalike.models.images.decoding import read_picture
from lookalike.models.inp_cc.clip_inputs import class_tokens, cropped, squashed
from lookalike.models.inp_cc.config import ClipDesign
from lookalike.models.inp_cc.suppression import DUPLICATE_IOU, pair_overlap, suppress_on_either_side
from lookalike.models.overlap import iou
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.towers.tokens import read_tokenizer
from lookalike.service.detection.images import EncodedImage
from lookalike.service.interactions.network import CACHED_CLASSES, Asked, Given, Graphs, ModelFolder, Pairs
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.settings import Settings
from lookalike.service.text.vocabulary import Names
from lookalike.service.text.words import Words

ANY_OBJECT = "object"
CACHED_IMAGES = 64
MAX_NEW_CLASSES = 200
"""Outside the vocabulary, in one request. Each costs a pass of the text tower."""


class ClipNetwork:
    reads_any_word = True

    def __init__(self, folder: ModelFolder, settings: Settings, words: Words) -> None:
        design, vocabulary = folder.config.design, folder.config.vocabulary
        assert isinstance(design, ClipDesign)
        self._design, self._gamma, self._max_pixels = design, folder.config.gamma, settings.max_image_pixels
        self._graphs = Graphs(folder, settings, settings.threads)
        self._tokenize = read_tokenizer(folder.path / TOKENIZER_FILE)
        self.verbs = Names("verb", vocabulary.verbs, vocabulary.synonyms, words.vector)
        self.objects = Names("object", vocabulary.objects, vocabulary.synonyms, words.vector)
        self._texts_CE, self._descriptions_CE = folder.array("class_texts"), folder.array("class_descriptions")
        self._classes_CE = self._texts_CE + self._descriptions_CE
        self._index = {each: at for at, each in enumerate(vocabulary.classes)}
        self._object_index = {thing: at for at, thing in enumerate(vocabulary.objects)}
        self._objects_of = defaultdict[str, list[str]](list)
        for verb, thing in vocabulary.classes:
            self._objects_of[verb].append(thing)
        self._object_C = np.array([self._object_index[thing] for _, thing in vocabulary.classes])
        self._new_classes = LRUCache[Asked, np.ndarray](CACHED_CLASSES)
        self._images = LRUCache[str, Pairs](CACHED_IMAGES)
        self.suppress = suppress_on_either_side

    def pairs(self, image: EncodedImage, people_N4: np.ndarray | None, objects: Given | None) -> Pairs | None:
        """A query counts for a given box if it overlaps that one most, and enough. It then takes that box."""
        pairs = self._find(image)
        boxes_P24, confidence_P = pairs.boxes_P24.copy(), pairs.confidence_P
        kept_P = np.ones(len(boxes_P24), bool)
        for side, given in enumerate(
            [None if people_N4 is None else Given(people_N4, np.ones(len(people_N4))), objects]
        ):
            if given is not None:
                overlap_PN = iou(boxes_P24[:, side], given.boxes_N4)
                kept_P &= overlap_PN.max(1) >= DUPLICATE_IOU
                boxes_P24[:, side] = given.boxes_N4[overlap_PN.argmax(1)]
                confidence_P = confidence_P * given.scores_N[overlap_PN.argmax(1)]
        if not kept_P.any():
            return None
        return pairs._replace(boxes_P24=boxes_P24, confidence_P=confidence_P, sureness_P=confidence_P).select(kept_P)

    def describe(self, image: EncodedImage, boxes_N24: np.ndarray) -> Pairs:
        pairs = self._find(image)
        return pairs.select(pair_overlap(boxes_N24, pairs.boxes_P24).argmax(1))

    def probabilities(self, pairs: Pairs, classes: Sequence[Asked]) -> np.ndarray:
        """A softmax over the model's own vocabulary, and the class itself if it is new, never over the request's."""
        new_C = np.array([each not in self._index for each in classes])
        if (count := new_C.sum()) > MAX_NEW_CLASSES:
            raise InvalidRequest(
                f"{count:,} are outside the model's vocabulary; the limit is {MAX_NEW_CLASSES}", "queries"
            )
        total_P1 = np.logaddexp.reduce(pairs.embeddings_PE @ self._classes_CE.T, 1, keepdims=True)
        logits_PC = pairs.embeddings_PE @ np.stack([self._embedding(each) for each in classes]).T
        joint_PC = np.exp(logits_PC - np.where(new_C, np.logaddexp(total_P1, logits_PC), total_P1))
        columns = [self._object_index.get(thing or "", -1) for _, thing in classes]
        objects_PC = np.pad(pairs.objects_PK, ((0, 0), (0, 1)), constant_values=1)[:, columns]
        return (joint_PC / objects_PC.clip(1e-30)).clip(0, 1)

    def objects_of(self, verb: str) -> Sequence[str]:
        return self._objects_of.get(verb, [ANY_OBJECT])

    def _embedding(self, asked: Asked) -> np.ndarray:
        """A new class has no description, and borrows that of the class whose text is nearest."""
        if asked in self._index:
            return self._classes_CE[self._index[asked[0], asked[1] or ""]]
        if (embedding_E := self._new_classes.get(asked)) is None:
            try:
                tokens_1T = class_tokens([(asked[0], asked[1] or ANY_OBJECT)], self._tokenize, self._design)
            except ValueError as error:
                raise InvalidRequest(str(error), "queries") from None
            text_E = self._graphs.run(CLASSES, 1, tokens_1T)[0][0]
            embedding_E = self._new_classes[asked] = text_E + self._descriptions_CE[(self._texts_CE @ text_E).argmax()]
        return embedding_E

    def _find(self, image: EncodedImage) -> Pairs:
        if (pairs := self._images.get(image.sha256)) is None:
            views = decode_aside(image.file, self._max_pixels, partial(self._decode, image.file))
            embeddings_PE, confidence_P, boxes_P24 = (x[0] for x in self._graphs.run(PAIRS, 1, *views))
            centres, halves = boxes_P24[..., :2], boxes_P24[..., 2:].clip(1e-4) / 2
            boxes_P24 = np.concatenate([centres - halves, centres + halves], -1).clip(0, 1)
            logits_CP = self._classes_CE @ embeddings_PE.T
            objects_KP = np.zeros((len(self._object_index), len(boxes_P24)))
            np.add.at(objects_KP, self._object_C, np.exp(logits_CP - np.logaddexp.reduce(logits_CP), dtype=float))
            confidence_P = sigmoid(confidence_P) ** self._gamma
            pairs = Pairs(boxes_P24, confidence_P, confidence_P, embeddings_PE, embeddings_PE, objects_KP.T)
            self._images[image.sha256] = pairs
        return pairs

    def _decode(self, file: bytes) -> list[np.ndarray]:
        pixels = read_picture(file, self._max_pixels, (4 * self._design.image_side) ** 2).pixels
        return [view(pixels, self._design)[None] for view in (squashed, cropped)]
