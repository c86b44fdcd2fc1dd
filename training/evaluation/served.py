"""What the service answers on labelled images, asked through the public client."""

import hashlib
import logging
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from lookalike import Client
from lookalike.client.inputs import ExampleFields, ExampleImageFields
from lookalike.client.results import DetectResult
from lookalike.datasets.image_files import check_shapes
from lookalike.datasets.labels import LabelledImage, LabelledSet, class_name
from lookalike.errors import NotFound
from lookalike.quoting import quoted
from lookalike.service.schema.fields import MAX_DETECTIONS
from lookalike.training.evaluation.average_precision import DETECTION

SHOTS = 16
EXAMPLES_PER_SHOT = 4

log = logging.getLogger(__name__)


class Answers(NamedTuple):
    """At threshold 0. A threshold only filters, so one request gives both AP and what a user sees by default."""

    truth: LabelledSet
    generic: np.ndarray
    """Of `DETECTION`, with the prompt set."""
    interactive: np.ndarray
    """With the first box of each class in the image as its example."""
    threshold: float
    thresholds: Mapping[str, float]
    """Those of the prompt set's classes that have their own."""
    seconds: float
    """The mean time of an image's request with the prompt set."""


@contextmanager
def scratch_client(server: str | None = None, settings: Mapping[str, Any] = {}, **connection: Any) -> Iterator[Client]:
    """Takes the client's arguments. In this process, prompt sets go to a store that is thrown away."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        store = {} if server else {"data_dir": folder, "redis_url": None}
        with Client(server, settings={**settings, **store}, **connection) as client:
            yield client


@contextmanager
def scratch_set(client: Client, images: Sequence[ExampleImageFields]) -> Iterator[str]:
    """The name of a prompt set that no one else has, which is deleted afterwards."""
    name = f"eval-{uuid.uuid4()}"
    try:
        client.put_prompt_set(name, images)
        yield name
    finally:
        with suppress(NotFound):  # if it was refused
            client.delete_prompt_set(name)


def in_file_pixels(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """The service answers in the pixels of the file, which may be a scaled copy of what was labelled."""
    scaled = []
    for image, (width, height) in zip(images, check_shapes(images), strict=True):
        scale_4 = np.array([width / image.width, height / image.height] * 2, np.float32)
        crowds = tuple((name, tuple((box * scale_4).tolist())) for name, box in image.crowds)
        scaled.append(replace(image, width=width, height=height, boxes_M4=image.boxes_M4 * scale_4, crowds=crowds))
    return scaled


def examples_on(image: LabelledImage, classes: Sequence[str], most: int | None = None) -> list[ExampleFields]:
    """The first boxes of each of those classes."""
    return [{"label": name, "box": box} for name in classes for box in boxes_of(image, name)[:most].tolist()]


def boxes_of(image: LabelledImage, name: str) -> np.ndarray:
    return image.boxes_M4[[label == name for label in image.labels]]


def support_examples(support: LabelledSet, test: LabelledSet, shots: int = SHOTS) -> list[ExampleImageFields]:
    """From each class's first images. A copy of a test image gives none, since it would be answered from them."""
    scored, wanted = set(map(_sha256, test.images)), dict.fromkeys(test.classes, shots)
    chosen = dict[LabelledImage, list[str]]()
    for image in support.images:
        if (classes := [name for name in image.classes if wanted.get(name)]) and _sha256(image) not in scored:
            chosen[image] = classes
            wanted |= {name: wanted[name] - 1 for name in classes}
    if not chosen:
        raise ValueError(f"{support.source} has no example of the classes being scored, on another image")
    return [
        {"image": image.path, "examples": examples_on(image, classes, EXAMPLES_PER_SHOT)}
        for image, classes in zip(in_file_pixels(list(chosen)), chosen.values(), strict=True)
    ]


def ask(client: Client, prompt_set: str, test: LabelledSet) -> Answers:
    """Changes nothing in the prompt set."""
    truth = _to_score(client, prompt_set, test)
    ids = {name: index for index, name in enumerate(truth.classes)}
    everything: dict[str, Any] = {"threshold": 0, "max_detections": MAX_DETECTIONS}
    generic, interactive, seconds = [], [np.zeros(0, DETECTION)], 0.0
    for index, image in enumerate(tqdm(truth.images, "Detecting", leave=False, disable=None)):
        started = time.perf_counter()
        generic.append(_rows(client.detect(image.path, prompt_set=prompt_set, **everything), index, ids))
        seconds += time.perf_counter() - started
        if examples := examples_on(image, image.classes, 1):
            interactive.append(_rows(client.detect(image.path, examples=examples, **everything), index, ids))
    default = client.detect(truth.images[-1].path, prompt_set=prompt_set)
    thresholds = {class_name(label): value for label, value in default.thresholds.items()}
    found = np.concatenate(generic), np.concatenate(interactive)
    return Answers(truth, *found, default.threshold, thresholds, seconds / len(truth.images))


def _to_score(client: Client, prompt_set: str, test: LabelledSet) -> LabelledSet:
    examples = client.get_prompt_set(prompt_set).examples
    stored = {example.image_sha256 for example in examples}
    images = [image for image in test.images if _sha256(image) not in stored]
    if left_out := len(test.images) - len(images):
        log.warning("Left out %d images that the prompt set holds", left_out)
    objects = Counter(label for image in images for label in image.labels)
    if not objects:
        raise ValueError(f"{test.source} has no box to score on an image outside the prompt set")
    shown = {class_name(example.label) for example in examples if not example.negative}
    if not shown & objects.keys():
        raise ValueError(f"the examples are of {quoted(sorted(shown))}, and the labels of {quoted(sorted(objects))}")
    if lacking := sorted(objects.keys() - shown):
        log.warning("These classes have no example, and score 0 in Visual-G: %s", quoted(lacking))
    if unknown := sorted(shown.difference(test.classes)):
        log.warning("These classes of the prompt set are not in the labels, and are not scored: %s", quoted(unknown))
    return replace(test, images=in_file_pixels(images))


def _rows(reply: DetectResult, image: int, ids: Mapping[str, int]) -> np.ndarray:
    found = ((class_name(each.label), each) for each in reply.detections)
    return np.array([(image, ids[name], each.score, each.box) for name, each in found if name in ids], DETECTION)


def _sha256(image: LabelledImage) -> str:
    return hashlib.sha256(image.path.read_bytes()).hexdigest()
