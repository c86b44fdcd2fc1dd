"""Requests such as users make, put to the served model on labelled images, with what was right and wrong in each."""

import io
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from lookalike.datasets.labels import LabelledImage, LabelledSet
from lookalike.models.overlap import iou
from lookalike.models.rescoring.cues import Cues
from lookalike.service.detection.classes import ClassList, Target
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.geometry import EVERYWHERE, to_pixels
from lookalike.service.detection.grouping import group_classes
from lookalike.service.detection.head import run_head
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.merging import claimed
from lookalike.service.detection.planning import TileBudget, TilePlan
from lookalike.service.detection.prompts import embed, gather_prompts
from lookalike.service.detection.proposals import propose
from lookalike.service.detection.rescoring import cues_of
from lookalike.service.detection.tiles import Tile
from lookalike.service.detection.views import view_for
from lookalike.service.schema.messages import StoredExample

IOU_WEIGHTS = dict(zip(np.arange(0.5, 0.96, 0.05), [3, 2, 1, 1, 1, 1, 1, 0.5, 0.3, 0.2], strict=True))
"""A box's worth is its weighted share of the IoU thresholds at which it is a hit: between what F1 and AP reward."""
SHOTS, BOXES_PER_SHOT = 6, 4
TINY_AREA, LARGE_SIDE = 0.035**2, 1150

Kind = Literal["visual-g", "visual-i", "one class"]
Encoded = tuple[StoredExample, Embeddings]


class ScoredPass(NamedTuple):
    found: Detections
    cues: Cues
    worth_P: np.ndarray


class Episode(NamedTuple):
    kind: Kind
    image: int
    scans: list[dict[Tile, ScoredPass]]
    """One for each group of classes."""


def episodes(
    detector: Detector, support: LabelledSet, test: LabelledSet, rng: np.random.Generator, *, enlarge_some: bool = True
) -> Iterator[Episode]:
    """For each test image: every class from `support`; one box of each class in the image; and one class alone.

    An image may be in both. It then gives examples for all the others, and for itself only if no other does.
    """
    shots, by_file = Counter[str](), dict[Path, list[Encoded]]()
    for index in rng.permutation(len(support.images)):
        image = support.images[index]
        wanted = [label for label in image.classes if shots[label] < SHOTS]
        if wanted and (len(wanted) > 1 or shots[wanted[0]] < SHOTS // 2 or len(shots) < 20):  # keeps large sets cheap
            shots.update(wanted)
            by_file[image.path] = _encode(detector, _see(detector, image), image, wanted, BOXES_PER_SHOT)
    nothing = _classes([])

    for index, image in enumerate(test.images):
        stored = [each for file in by_file if file != image.path or len(by_file) == 1 for each in by_file[file]]
        encoded = _see(detector, image, as_large_photo=enlarge_some and index % 3 == 0)
        drawn = _encode(detector, encoded, image, image.classes, 1)
        requests: list[tuple[Kind, ClassList, ClassList]] = [
            ("visual-g", nothing, _classes(stored)),
            ("visual-i", _classes(drawn), nothing),
        ]
        if drawn and rng.random() < 0.4:
            label = rng.choice(image.classes)
            requests.append(
                ("one class", _classes(_encode(detector, encoded, image, [label], rng.integers(1, 4))), nothing)
            )
        else:  # from few examples, and often absent
            label = rng.choice(sorted({example.label for example, _ in stored}))
            few = [each for each in stored if each[0].label == label][: rng.integers(1, 7)]
            requests.append(("one class", nothing, _classes(few)))
        for kind, own, others in requests:
            groups = group_classes(detector, encoded, gather_prompts(detector, own, others).targets)
            yield Episode(kind, index, [_scan(detector, encoded, image, targets) for targets in groups])


def _scan(
    detector: Detector, encoded: EncodedImage, image: LabelledImage, targets: Sequence[Target]
) -> dict[Tile, ScoredPass]:
    encoded, targets = view_for(detector, encoded, targets)
    config, overview, passes = detector.config, run_head(detector, encoded.whole, targets), {}
    plan = TilePlan(config, encoded.pyramid, overview, EVERYWHERE, TileBudget.of(config))
    by_tile = [
        (output.features.tile, output.detections(output.logits_P), cues_of(output, config.max_exemplars))
        for output in propose(detector, encoded, plan)
    ]
    for tile, found, cues in (each for each in by_tile if each[0].level in (0, plan.zoom.level)):
        kept_P = claimed(tile, plan.zoom, found.boxes_N4)
        found, cues = found.select(kept_P), {name: cue_P[kept_P] for name, cue_P in cues.items()}
        worth_P = hits(found, image, IOU_WEIGHTS) @ list(IOU_WEIGHTS.values()) / sum(IOU_WEIGHTS.values())
        passes[tile] = ScoredPass(found, cues, worth_P)
    return passes


def hits(found: Detections, image: LabelledImage, thresholds: Collection[float]) -> np.ndarray:
    """[N, thresholds]: as in COCO, each detection in turn claims the free true box that it overlaps most."""
    limit_T, hit_NT = np.array(list(thresholds)), np.zeros((len(found.labels_N), len(thresholds)), bool)
    iou_NM = iou(found.boxes_N4, image.unit_boxes_M4) * (found.labels_N[:, None] == np.array(image.labels, object))
    claimed_TM = np.zeros((len(limit_T), len(image.labels)), bool)
    for index in np.flatnonzero(iou_NM.max(1, initial=0) >= limit_T.min()):
        free_TM = np.where(claimed_TM, 0, iou_NM[index])
        hit_NT[index] = hit_T = free_TM.max(1) >= limit_T
        claimed_TM[hit_T, free_TM.argmax(1)[hit_T]] = True
    return hit_NT


def _see(detector: Detector, image: LabelledImage, *, as_large_photo: bool = False) -> EncodedImage:
    """Labelled sets come shrunk. Some with tiny objects are enlarged again, so that tiles, empty ones too, are met."""
    sides_M2 = image.unit_boxes_M4[:, 2:] - image.unit_boxes_M4[:, :2]
    if not as_large_photo or not image.labels or np.median(sides_M2.prod(1)) > TINY_AREA:
        return detector.images.encode(image.path.read_bytes())
    file, scale = io.BytesIO(), LARGE_SIDE / (image.width * image.height) ** 0.5
    image.pixels().resize((round(image.width * scale), round(image.height * scale))).save(file, "BMP")
    return detector.images.encode(file.getvalue())


def _encode(
    detector: Detector, encoded: EncodedImage, image: LabelledImage, labels: Collection[str], most: int | np.integer
) -> list[Encoded]:
    """The first boxes of each of `labels`."""
    boxes = to_pixels(image.unit_boxes_M4, encoded.width, encoded.height)
    examples = [
        StoredExample(id="", label=label, box=box, negative=False, image_sha256=encoded.sha256)
        for label in labels
        for box in [box for box, name in zip(boxes, image.labels, strict=True) if name == label][:most]
    ]
    embeddings = embed(detector, encoded, examples)
    return [(example, embeddings.select([index])) for index, example in enumerate(examples)]


def _classes(encoded: list[Encoded]) -> ClassList:
    return ClassList.of([example for example, _ in encoded], Embeddings.joined([row for _, row in encoded]))
