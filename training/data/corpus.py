"""Several labelled sets as one, with one numbering of their classes."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Self

import numpy as np

from lookalike.datasets.labels import LabelledImage, LabelledSet
from lookalike.datasets.problems import FileError
from lookalike.datasets.sources import read_labels
from lookalike.training.config import Source

COMMON_LEMMA_BOXES = 100
"""Only lemmas with more boxes than this serve as negative texts."""

log = logging.getLogger(__name__)


class Corpus:
    """Images are numbered through all the sets. Those without boxes, which give no prompt, are left out."""

    def __init__(self, sets: Sequence[LabelledSet], repeats: Sequence[int]) -> None:
        self.sets = sets
        self.images: list[LabelledImage] = []
        self.set_of: list[int] = []
        self.pools: dict[str, list[int]] = defaultdict(list)
        """An epoch's images, for detection and for grounding."""
        self.holders: dict[tuple[int, str], list[int]] = defaultdict(list)
        """The images of a set that hold a class."""
        for set_index, (labelled, repeat) in enumerate(zip(sets, repeats, strict=True)):
            boxed = [image for image in labelled.images if image.labels]
            if not boxed:
                raise FileError(f"{labelled.source} has no boxes to train on")
            if len(boxed) < len(labelled.images):
                log.warning("%s: left out %d images without boxes", labelled.source, len(labelled.images) - len(boxed))
            for index, image in enumerate(boxed, len(self.images)):
                self.pools[labelled.kind] += [index] * repeat
                for name in image.classes:
                    self.holders[set_index, name].append(index)
            self.images += boxed
            self.set_of += [set_index] * len(boxed)

        detected = {name for labelled in sets if labelled.kind == "detection" for name in labelled.classes}
        grounding = [labelled for labelled in sets if labelled.kind == "grounding"]
        lemmas = Counter(label for labelled in grounding for image in labelled.images for label in image.labels)
        self.classes = sorted(detected) + sorted(lemmas.keys() - detected)
        self.detection_classes = len(detected)
        self.class_id = {name: index for index, name in enumerate(self.classes)}
        self._judged = [self._mask(each.classes if each.kind == "detection" else list(lemmas)) for each in sets]
        self._common = self._mask([lemma for lemma, count in lemmas.items() if count > COMMON_LEMMA_BOXES])

    @classmethod
    def read(cls, sources: Sequence[Source]) -> Self:
        sets = []
        for source in sources:
            labelled = read_labels(source.labels, "train", source.images, source.label_map, source.decode_first)
            sets.append(labelled.hold_out(source.holdout)[0] if source.holdout else labelled)
        return cls(sets, [source.repeat for source in sources])

    def judged_classes(self, index: int) -> np.ndarray:
        """[C]: the classes that an image's labels speak of. Any other may be in it unlabelled, so is no negative."""
        image = self.images[index]
        if image.absent is None:
            return self._judged[self.set_of[index]].copy()
        return self._mask([*image.absent, *image.labels])

    def negative_texts(self, index: int) -> np.ndarray:
        """[C]: the classes that may fill an image's list of texts."""
        return self._common if self.sets[self.set_of[index]].kind == "grounding" else self.judged_classes(index)

    def fingerprint(self) -> str:
        """Changes with the labels, but not with where the files are."""
        digest = hashlib.sha256(repr((self.classes, self.pools)).encode())
        for image in self.images:
            digest.update(repr((image.path.name, image.labels)).encode() + image.boxes_M4.tobytes())
        return digest.hexdigest()

    def _mask(self, names: Sequence[str]) -> np.ndarray:
        mask_C = np.zeros(len(self.classes), bool)
        mask_C[[self.class_id[name] for name in names]] = True
        return mask_C
