"""First answers of the served model on labelled images, with all that it takes to correct them without the network."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lookalike.datasets.labels import LabelledImage, LabelledSet, shuffle_key
from lookalike.models.rescoring.traits import Descriptors
from lookalike.service.detection.classes import NO_CLASSES, ClassList
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.geometry import EVERYWHERE, to_pixels
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.naming import scan_sighting, sight_names
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import embed, embed_at_zoom, gather_prompts
from lookalike.service.detection.scans import Scan, scan
from lookalike.service.schema.messages import Example

LEAST_OBJECTS, STORED_EXAMPLES = 3, 3
TILES_PER_PHOTO = 6
"""A set that needs more on average gives fewer photos."""
DEAR_TILES = 8
"""An image that takes more gets one drawn example, and not two."""


class Episode(NamedTuple):
    """One class on one image. Suffixes: N boxes of the network, best first, and M true objects."""

    boxes_N4: np.ndarray
    scores_N: np.ndarray
    descriptors: Descriptors
    truth_M4: np.ndarray
    true_descriptors: Descriptors
    drawn: int | None
    """The object that was the example. None if the examples were `stored`, as all such episodes of a set share."""
    stored: Descriptors
    """If there are none either, the class was asked for by its name."""

    @property
    def named(self) -> bool:
        return self.drawn is None and not self.stored.size


def episodes(detector: Detector, labelled: LabelledSet, photos: int) -> Iterator[Episode]:
    """For each photo: from a box of its commonest class, from any other box, and from a set made of another photo."""
    rng, (counted, stored_label) = np.random.default_rng(0), _photos(labelled)
    if len(counted) < 2:
        return
    source = next(image for image, counts in counted if counts[stored_label] >= LEAST_OBJECTS)
    shown = _examples(encoded := detector.images.encode(source.path.read_bytes()), source, stored_label)
    stored = ClassList.of(shown[:STORED_EXAMPLES], embed(detector, encoded, shown[:STORED_EXAMPLES], with_fits=True))

    budget = TileBudget.of(detector.config)
    last_tile = budget.left - TILES_PER_PHOTO * photos
    for image, counts in [each for each in counted if each[0] is not source][:photos]:
        if (tiles := budget.left) < last_tile:
            return
        encoded = detector.images.encode(image.path.read_bytes())
        yield _episode(detector, encoded, _examples(encoded, image, counts.most_common(1)[0][0]), 0, NO_CLASSES, budget)
        if tiles - budget.left <= DEAR_TILES:
            label = str(rng.choice([label for label in image.labels if counts[label] > 1]))
            other = int(rng.integers(1, counts[label]))
            yield _episode(detector, encoded, _examples(encoded, image, label), other, NO_CLASSES, budget)
        if counts[stored_label]:
            yield _episode(detector, encoded, _examples(encoded, image, stored_label), None, stored, budget)


def named_episodes(detector: Detector, labelled: LabelledSet, photos: int) -> Iterator[Episode]:
    """From the name of the set's commonest class, whether the detector knows it or not."""
    counted, label = _photos(labelled)
    for image in [image for image, counts in counted if counts[label] >= LEAST_OBJECTS][:photos]:
        encoded, budget = detector.images.encode(image.path.read_bytes()), TileBudget.of(detector.config)
        prompts = gather_prompts(detector, NO_CLASSES, NO_CLASSES, detector.class_names.read([label]))
        scans = [scan(detector, encoded, [target], 1, EVERYWHERE, budget) for target in prompts.targets]
        for sighting in sight_names(detector, encoded, prompts.open_names, EVERYWHERE):
            scans.append(scan_sighting(detector, encoded, sighting, 1, EVERYWHERE, budget))
        for seen in scans:
            yield _with_truth(detector, encoded, seen, _examples(encoded, image, label), None, NO_CLASSES)


def _photos(labelled: LabelledSet) -> tuple[list[tuple[LabelledImage, Counter[str]]], str]:
    """Those with several objects of one class, and the class that is most often their commonest."""
    images = sorted(labelled.images, key=lambda image: shuffle_key(image.path.name))
    counted = [(image, Counter(image.labels)) for image in images if image.labels and not image.crowds]
    counted = [(image, counts) for image, counts in counted if max(counts.values()) >= LEAST_OBJECTS]
    leaders = Counter(counts.most_common(1)[0][0] for _, counts in counted)
    return counted, max(leaders, key=leaders.__getitem__, default="")


def _examples(encoded: EncodedImage, image: LabelledImage, label: str) -> list[Example]:
    boxes = to_pixels(image.unit_boxes_M4, encoded.width, encoded.height)
    return [Example(box=box) for box, name in zip(boxes, image.labels, strict=True) if name == label]


def _episode(
    detector: Detector,
    image: EncodedImage,
    truth: list[Example],
    drawn: int | None,
    stored: ClassList,
    budget: TileBudget,
) -> Episode:
    examples = [] if drawn is None else [truth[drawn]]
    prompts = gather_prompts(detector, ClassList.of(examples, embed(detector, image, examples)), stored)
    seen = scan(detector, image, prompts.targets, 1, EVERYWHERE, budget)
    return _with_truth(detector, image, seen, truth, drawn, stored)


def _with_truth(
    detector: Detector, image: EncodedImage, seen: Scan, truth: list[Example], drawn: int | None, stored: ClassList
) -> Episode:
    objects = embed(detector, image, truth, close_ups=())
    objects = embed_at_zoom(detector, image, seen.zoom, objects) if seen.zoom.level else objects
    (boxes_N4, scores_N, _), known = seen.described, stored.marks.embeddings.descriptors
    return Episode(boxes_N4, scores_N, seen.descriptors, objects.boxes_N4, objects.descriptors, drawn, known)
