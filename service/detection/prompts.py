"""Stage 2, encode the prompts: from example boxes and names to the classes to look for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.traits import TRAITS
from lookalike.service.detection import box_fit
from lookalike.service.detection.classes import ClassList, Target
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.geometry import to_fractions
from lookalike.service.detection.images import EncodedImage, TileFeatures
from lookalike.service.detection.tiles import Zoom, centres_inside
from lookalike.service.schema.messages import Example, StoredExample

MAX_FIT_PASSES = 16
"""For one tile. Each label has its own pass of the head, unless there are more labels than this."""


class Prompts(NamedTuple):
    targets: list[Target]
    negatives: list[tuple[str, Embeddings]]
    """With their labels."""


def gather_prompts(
    detector: Detector, drawn: ClassList, stored: ClassList, named: Mapping[str, np.ndarray] = {}
) -> Prompts:
    """`named` has a prompt for each class that is known by name alone."""
    targets = {label: Target(label, each.prototype, None, each) for label, each in stored.positives.items()}
    targets |= {label: Target.of(label, each, stored.positives.get(label)) for label, each in drawn.positives.items()}
    for label, prompt_E in named.items():
        prototype = detector.from_prompts(prompt_E[None], np.zeros((1, TRAITS), np.float32), np.zeros((1, 4)))
        targets.setdefault(label, Target(label, prototype))
    negatives = [(label, each.embeddings) for classes in (drawn, stored) for label, each in classes.negatives.items()]
    return Prompts([targets[label] for label in sorted(targets)], negatives)


def embed(
    detector: Detector,
    image: EncodedImage,
    examples: Sequence[Example | StoredExample],
    field: str = "",
    *,
    with_fits: bool = False,
) -> Embeddings:
    """A tiny example is seen in a close-up. `field` goes before the name of a box that is refused."""
    boxes_N4 = to_fractions([example.box for example in examples], image.width, image.height, f"{field}examples")
    by_zoom, order, parts = defaultdict(list), [], []
    for index in sorted(range(len(examples)), key=lambda index: examples[index].box):
        by_zoom[image.pyramid.zoom_for(boxes_N4[index, 2:] - boxes_N4[index, :2])].append(index)
    for zoom, indices in by_zoom.items():
        for features, inside in _by_tile(detector, image, zoom, boxes_N4[indices]):
            # Rounding depends on a row's place in its batch. Each label gets its own, so that nothing else counts.
            batches = defaultdict(list)
            for index in np.array(indices)[inside]:
                batches[examples[index].label, examples[index].negative].append(index)
            embedded = {key: embed_boxes(detector, features, boxes_N4[rows]) for key, rows in batches.items()}
            if with_fits:
                keys = [key for key in sorted(batches) if not key[1]]
                for share in (keys[start::MAX_FIT_PASSES] for start in range(min(len(keys), MAX_FIT_PASSES))):
                    embedded |= zip(share, _fitted(detector, features, [embedded[key] for key in share]), strict=True)
            order += [index for rows in batches.values() for index in rows]
            parts += embedded.values()
    return Embeddings.joined(parts).select(np.argsort(order).astype(int))


def embed_boxes(detector: Detector, features: TileFeatures, boxes_N4: np.ndarray) -> Embeddings:
    local_N4 = features.tile.local(boxes_N4)
    prompts_NE = detector.engine.encode_prompts(features.maps, local_N4)
    return detector.from_prompts(prompts_NE, features.traits.measure(local_N4), boxes_N4)


def at_zoom(detector: Detector, image: EncodedImage, zoom: Zoom, target: Target) -> Target:
    """With its examples on this image encoded again at the zoom of a search, unless no tile holds them."""
    if target.drawn is None:
        return target
    embeddings = target.drawn.embeddings.select(np.arange(len(boxes_N4 := target.drawn_M4)))
    for features, rows in _by_tile(detector, image, zoom, boxes_N4):
        if len(rows := rows[features.tile.holds(boxes_N4[rows])]):
            for array, closer in zip(embeddings, embed_boxes(detector, features, boxes_N4[rows]), strict=True):
                array[rows] = closer
    return Target.of(target.label, target.drawn.of(embeddings, target.drawn.weights_N), target.stored)


def _fitted(detector: Detector, features: TileFeatures, classes: Sequence[Embeddings]) -> Iterator[Embeddings]:
    means = Embeddings.joined([Embeddings(*(array.mean(0)[None] for array in each)) for each in classes])
    logits_QK, boxes_Q4, _ = detector.engine.detect(
        features.maps, detector.to_prompts(means), np.ones(means.size, bool)
    )
    boxes_Q4 = features.tile.whole(boxes_Q4.clip(0, 1))
    for each, scores_Q in zip(classes, sigmoid(logits_QK).T, strict=True):
        fits_N4, scores_N = box_fit.measure(each.boxes_N4, boxes_Q4, scores_Q)
        yield each._replace(fits_N4=fits_N4, own_scores_N1=scores_N[:, None])


def _by_tile(
    detector: Detector, image: EncodedImage, zoom: Zoom, boxes_N4: np.ndarray
) -> Iterator[tuple[TileFeatures, np.ndarray]]:
    """Each tile that holds the centre of a box, with the indices of those boxes."""
    tiles = image.pyramid.tiles(zoom)
    owner_N = centres_inside(boxes_N4, np.array([tile.core for tile in tiles])).argmax(1)
    with closing(detector.images.tiles(image, [tiles[index] for index in np.unique(owner_N)])) as encoded:
        for features in encoded:
            yield features, np.flatnonzero(owner_N == tiles.index(features.tile))
