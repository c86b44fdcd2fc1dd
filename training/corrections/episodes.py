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
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import embed, embed_at_zoom, gather_prompts
from lookalike.service.detection.scans import scan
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


def episodes(detector: Detector, labelled: LabelledSet, photos: int) -> Iterator[Episode]:
    """For each photo: from a box of its commonest class, from any other box, and from a set made of another photo."""
    rng, images = np.random.default_rng(0), sorted(labelled.images, key=lambda image: shuffle_key(image.path.name))
    counted = [(image, Counter(image.labels)) for image in images if image.labels and not image.crowds]
    counted = [(image, counts) for image, counts in counted if max(counts.values()) >= LEAST_OBJECTS]
    if len(counted) < 2:
        return
    ((stored_label, _),) = Counter(counts.most_common(1)[0][0] for _, counts in counted).most_common(1)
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
    found, descriptors, zoom, *_ = scan(detector, image, prompts.targets, 1, EVERYWHERE, budget)
    objects = embed(detector, image, truth, close_ups=())
    objects = embed_at_zoom(detector, image, zoom, objects) if zoom.level else objects
    known = stored.marks.embeddings.descriptors
    return Episode(found.boxes_N4, found.scores_N, descriptors, objects.boxes_N4, objects.descriptors, drawn, known)
