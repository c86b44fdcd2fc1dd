"""Encode the prompts: from example boxes and names to the classes to look for."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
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
from lookalike.service.detection.marks import Marks
from lookalike.service.detection.pins import Pins
from lookalike.service.detection.specimens import Specimens
from lookalike.service.detection.tiles import Zoom, centres_inside
from lookalike.service.schema.messages import MAX_LABELS_PER_DETECTION, Example, StoredExample
from lookalike.service.schema.overruling import overruled
from lookalike.service.text.class_names import NO_NAMES, ReadNames

MAX_FIT_PASSES = 16
"""For one tile. Each label has its own pass of the head, unless there are more labels than this."""
BOXES_AT_ONCE = 256


class Prompts(NamedTuple):
    targets: list[Target]
    """A label that has both a name and examples is looked for in both ways."""
    pins: Pins
    corrections: Marks
    """On this image and on others: the negatives that teach, and the positives of scope `similar`."""
    defined: frozenset[str]
    """The labels that have a name or examples of scope `class`. The corrections of any other are its examples."""
    specimens: Specimens
    """Of the set's other images."""
    open_names: Sequence[str] = ()
    """Those that only the tower can find."""


def read_names(detector: Detector, asked: Sequence[str], drawn: ClassList, stored: ClassList) -> ReadNames:
    """A label that has examples gets no warning. If they define its class, it does not need the tower."""
    names, shown = [*asked, *stored.names], {*drawn.positives, *stored.positives}
    read = detector.class_names.read(name for name in names if name not in shown)
    for name in sorted(shown.intersection(names)):
        own = detector.class_names.read([name])
        read.prompts.update(own.prompts)
        read.open.extend([] if name in drawn.defined or name in stored.defined else own.open)
    return read


def gather_prompts(
    detector: Detector,
    drawn: ClassList,
    stored: ClassList,
    names: ReadNames = NO_NAMES,
    sha256: str | None = None,
) -> Prompts:
    """Stored examples of the image with this `sha256` count as drawn on it."""
    config, named = detector.config, names.prompts
    labels = {*drawn.positives, *stored.positives, *named, *names.open}
    looked_for = labels.union(*(each.marks.labels_N[~each.marks.negative_N] for each in (drawn, stored)))
    complete = looked_for.intersection(stored.labels) if sha256 in stored.complete else set()
    here, others, own_N = drawn.marks, stored, stored.marks.images_N == sha256
    if sha256 is not None and (own_N.any() or sha256 in stored.complete):
        others = stored.without(sha256)
        own = stored.marks.select(own_N).on_this_image()
        here = here.joined(own.select(~overruled(own, drawn.marks, looked_for, config.pinning.same_box_iou)))
        if len(set(here.labels_N)) <= MAX_LABELS_PER_DETECTION:  # each drawn class may cost a pass of the head
            drawn, stored = ClassList.from_marks(here), others

    targets, defined = [], drawn.defined.union(stored.defined, named, names.open)
    for label in sorted(labels):
        # Corrections keep out of the prompt, so that they leave the network's boxes where they are.
        on_image, in_set = (
            each.positives.get(label) if label in each.defined or label not in defined else None
            for each in (drawn, stored)
        )
        if on_image or in_set:
            targets.append(Target.of(label, on_image and on_image.at_most(config.max_drawn), in_set))
        if label in named:
            no_traits = np.zeros((1, TRAITS), np.float32)
            targets.append(Target(label, detector.from_prompts(named[label][None], no_traits, np.zeros((1, 4)))))
    corrections = here.corrections.joined(others.marks.corrections)
    return Prompts(
        targets, Pins(here, looked_for, complete), corrections, defined, others.specimens, sorted(names.open)
    )


def prompting(examples: Sequence[Example], stored: ClassList) -> set[int]:
    """The indices of those that may prompt the head."""
    positives = {index: each for index, each in enumerate(examples) if not each.negative and each.scope != "self"}
    defined = stored.defined | {each.label for each in positives.values() if each.scope == "class"}
    return {index for index, each in positives.items() if each.scope == "class" or each.label not in defined}


def embed(
    detector: Detector,
    image: EncodedImage,
    examples: Sequence[Example | StoredExample],
    field: str = "",
    *,
    with_fits: bool = False,
    close_ups: Container[int] | None = None,
) -> Embeddings:
    """A tiny example is seen in a close-up, unless `close_ups` is given and lacks its index.

    `field` goes before the name of a box that is refused.
    """
    boxes_N4 = to_fractions([example.box for example in examples], image.width, image.height, f"{field}examples")
    by_zoom, order, parts = defaultdict(list), [], list[Embeddings]()
    for index in sorted(range(len(examples)), key=lambda index: examples[index].box):
        sides_2 = boxes_N4[index, 2:] - boxes_N4[index, :2]
        close_up = close_ups is None or index in close_ups
        by_zoom[image.pyramid.enlarged_for(sides_2) if close_up else Zoom()].append(index)
    for zoom, indices in by_zoom.items():
        for features, inside in _by_tile(detector, image, zoom, boxes_N4[indices]):
            # Rounding depends on a row's place in its batch. Each kind gets its own, so that nothing else counts.
            batches = defaultdict(list)
            for index in np.array(indices)[inside]:
                batches[examples[index].label, examples[index].negative, examples[index].scope].append(index)
            embedded = {key: embed_boxes(detector, features, boxes_N4[rows]) for key, rows in batches.items()}
            if with_fits:
                keys = [key for key in sorted(batches) if not key[1]]
                for share in (keys[start::MAX_FIT_PASSES] for start in range(min(len(keys), MAX_FIT_PASSES))):
                    embedded |= zip(share, _fitted(detector, features, [embedded[key] for key in share]), strict=True)
            order += [index for rows in batches.values() for index in rows]
            parts += embedded.values()
    return Embeddings.joined(parts).select(np.argsort(order).astype(int))


def embed_boxes(detector: Detector, features: TileFeatures, boxes_N4: np.ndarray) -> Embeddings:
    parts = []
    for batch_N4 in _batches(boxes_N4):
        prompts_NE = detector.engine.encode_prompts(features.maps, local_N4 := features.tile.local(batch_N4))
        parts.append(detector.from_prompts(prompts_NE, features.traits.measure(local_N4), batch_N4))
    return Embeddings.joined(parts)


def at_zoom(detector: Detector, image: EncodedImage, zoom: Zoom, target: Target) -> Target:
    """With its examples on this image encoded again at the zoom of a search."""
    if target.drawn is None:
        return target
    embeddings = embed_at_zoom(detector, image, zoom, target.drawn.embeddings)
    return Target.of(target.label, target.drawn.of(embeddings, target.drawn.weights_N), target.stored)


def embed_at_zoom(detector: Detector, image: EncodedImage, zoom: Zoom, examples: Embeddings) -> Embeddings:
    """A copy of these examples of this image, encoded again at `zoom` unless no tile holds them."""
    embeddings = examples.select(np.arange(len(boxes_N4 := examples.boxes_N4)))
    for features, rows in _by_tile(detector, image, zoom, boxes_N4):
        if len(rows := rows[features.tile.holds(boxes_N4[rows])]):
            for array, closer in zip(embeddings, embed_boxes(detector, features, boxes_N4[rows]), strict=True):
                array[rows] = closer
    return embeddings


def _fitted(detector: Detector, features: TileFeatures, classes: Sequence[Embeddings]) -> Iterator[Embeddings]:
    means = Embeddings.joined([Embeddings(*(array.mean(0)[None] for array in each)) for each in classes])
    logits_QK, boxes_Q4, _ = detector.engine.detect(
        features.maps, detector.to_prompts(means), np.ones(means.size, bool)
    )
    boxes_Q4 = features.tile.whole(boxes_Q4.clip(0, 1))
    for each, scores_Q in zip(classes, sigmoid(logits_QK).T, strict=True):
        measured = [box_fit.measure(batch_N4, boxes_Q4, scores_Q) for batch_N4 in _batches(each.boxes_N4)]
        fits_N4, scores_N = map(np.concatenate, zip(*measured, strict=True))
        yield each._replace(fits_N4=fits_N4, own_scores_N1=scores_N[:, None])


def _batches(boxes_N4: np.ndarray) -> list[np.ndarray]:
    return np.split(boxes_N4, range(BOXES_AT_ONCE, len(boxes_N4), BOXES_AT_ONCE))


def _by_tile(
    detector: Detector, image: EncodedImage, zoom: Zoom, boxes_N4: np.ndarray
) -> Iterator[tuple[TileFeatures, np.ndarray]]:
    """Each tile that holds the centre of a box, with the indices of those boxes."""
    tiles = image.pyramid.tiles(zoom)
    cores_T4 = np.array([tile.core for tile in tiles])
    owner_N = np.concatenate([centres_inside(batch_N4, cores_T4).argmax(1) for batch_N4 in _batches(boxes_N4)])
    with closing(detector.images.tiles(image, [tiles[index] for index in np.unique(owner_N)])) as encoded:
        for features in encoded:
            yield features, np.flatnonzero(owner_N == tiles.index(features.tile))
