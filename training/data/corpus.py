"""Several labelled sets as one, with one numbering of their classes."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from lookalike.datasets.labels import LabelledImage, LabelledSet
from lookalike.datasets.problems import FileError
from lookalike.datasets.sources import read_labels
from lookalike.training.config import Source
from lookalike.training.data.held_out import Parts, set_aside

COMMON_LEMMA_BOXES = 100
"""Only lemmas with more boxes than this serve as negative texts."""


class Corpus:
    """Images are numbered through all the sets. Those without boxes give no prompt, so they only join groups."""

    def __init__(self, sets: Sequence[LabelledSet], repeats: Sequence[int], own_classes: Sequence[str] = ()) -> None:
        self.sets = sets
        self.calibration_sets: list[Parts] = []
        self.images: list[LabelledImage] = []
        self.set_of: list[int] = []
        self.pools: dict[str, list[int]] = defaultdict(list)
        """An epoch's images, for detection and for grounding."""
        self.holders: dict[tuple[int, str], list[int]] = defaultdict(list)
        """The images of a set that hold a class."""
        self.empty: dict[int, list[int]] = defaultdict(list)
        """The images of a set that hold nothing."""
        for set_index, (labelled, repeat) in enumerate(zip(sets, repeats, strict=True)):
            if not any(image.labels for image in labelled.images):
                raise FileError(f"{labelled.source} has no boxes to train on")
            for index, image in enumerate(labelled.images, len(self.images)):
                if image.labels:
                    self.pools[labelled.kind] += [index] * repeat
                elif labelled.kind == "detection" and not image.crowds:
                    self.empty[set_index].append(index)
                for name in image.classes:
                    self.holders[set_index, name].append(index)
            self.images += labelled.images
            self.set_of += [set_index] * len(labelled.images)

        detected = {name for labelled in sets if labelled.kind == "detection" for name in labelled.classes}
        grounding = [labelled for labelled in sets if labelled.kind == "grounding"]
        lemmas = Counter(label for labelled in grounding for image in labelled.images for label in image.labels)
        self.classes = sorted(detected) + sorted(lemmas.keys() - detected)
        self.detection_classes = len(detected)
        self.class_id = {name: index for index, name in enumerate(self.classes)}
        self._judged = [self._mask(each.classes if each.kind == "detection" else list(lemmas)) for each in sets]
        self._common = self._mask([lemma for lemma, count in lemmas.items() if count > COMMON_LEMMA_BOXES])
        self._own = self._mask(own_classes)

    @classmethod
    def read(cls, sources: Sequence[Source], calibration_images: int = 0) -> Self:
        sets, own_classes, calibration_sets = [], list[str](), []
        for index, source in enumerate(sources):
            labelled = read_labels(source.labels, "train", source.images, source.label_map, source.decode_first)
            labelled = labelled.hold_out(source.holdout)[0] if source.holdout else labelled
            if calibration_images:
                calibration_sets.append(set_aside(labelled, calibration_images))
                labelled = calibration_sets[-1].trained
            if source.own_classes:
                labelled = _with_suffix(labelled, f" of set {index}")
                own_classes += labelled.classes
            sets.append(labelled)
        corpus = cls(sets, [source.repeat for source in sources], own_classes)
        corpus.calibration_sets = calibration_sets
        return corpus

    def judged_classes(self, index: int) -> np.ndarray:
        """[C]: the classes that an image's labels speak of. Any other may be in it unlabelled, so is no negative."""
        image = self.images[index]
        if image.absent is None:
            return self._judged[self.set_of[index]].copy()
        return self._mask([*image.absent, *image.labels])

    def foreign_classes(self, index: int) -> np.ndarray:
        """[C]: the classes that other sets keep to themselves."""
        return self._own & ~self._judged[self.set_of[index]]

    def negative_texts(self, index: int) -> np.ndarray:
        """[C]: the classes that may fill an image's list of texts."""
        return self._common if self.sets[self.set_of[index]].kind == "grounding" else self.judged_classes(index)

    def fingerprint(self) -> str:
        """Changes with the labels, but not with where the files are."""
        digest = hashlib.sha256(repr((self.classes, self.pools)).encode())
        for image in (image for image in self.images if image.labels):
            digest.update(repr((image.path.name, image.labels)).encode() + image.boxes_M4.tobytes())
        return digest.hexdigest()

    def _mask(self, names: Sequence[str]) -> np.ndarray:
        mask_C = np.zeros(len(self.classes), bool)
        mask_C[[self.class_id[name] for name in names]] = True
        return mask_C


def _with_suffix(labelled: LabelledSet, suffix: str) -> LabelledSet:
    images = [
        replace(
            image,
            labels=tuple(label + suffix for label in image.labels),
            absent=image.absent and frozenset(label + suffix for label in image.absent),
        )
        for image in labelled.images
    ]
    return replace(labelled, images=images, classes=[name + suffix for name in labelled.classes])
