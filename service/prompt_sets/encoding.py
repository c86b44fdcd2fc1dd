"""Between what is drawn on a prompt set's images and the vectors that are stored for it."""

import uuid
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.clicks import read_clicks
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.example_checks import Suspect, suspects_of
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.prompts import embed
from lookalike.service.detection.specimens import NO_SPECIMENS, Specimens, worth_describing
from lookalike.service.detection.views import for_other_images
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.prompt_sets.store.records import Mark, NewImage
from lookalike.service.prompt_sets.unboxed import plain_objects
from lookalike.service.schema.messages import (
    CompleteImage,
    ExampleImage,
    Message,
    PromptSet,
    StoredExample,
    StoredInteraction,
)

STORED_FLOAT = np.dtype("<f4")


class Encoded(NamedTuple):
    image: NewImage
    suspects: list[Suspect]
    warnings: list[str]
    plain: Detections | None = None
    """Of a complete image, the objects that should have a box."""


class SetEncoder:
    """Its methods run as jobs of the worker."""

    def __init__(self, detector: Detector, recogniser: Recogniser) -> None:
        self._detector, self._recogniser = detector, recogniser
        self.fingerprints = (detector.fingerprint, recogniser.fingerprint)

    def new_image(self, image: ExampleImage, field: str) -> Encoded:
        encoded = self._detector.images.encode(image.image, field)
        clicked, warnings = read_clicks(self._detector, encoded, image.clicks, field)

        def stored[S: Message](kind: type[S], given: Sequence[Message]) -> list[S]:
            return [
                kind.parse({"id": uuid.uuid4().hex, "image_sha256": encoded.sha256, **dict(each)}) for each in given
            ]

        examples = stored(StoredExample, [*image.examples, *clicked])
        interactions = stored(StoredInteraction, image.interactions)
        marks: list[Mark] = [*examples, *interactions, *stored(CompleteImage, [Message()] * image.complete)]
        embeddings = self._encode(encoded, marks, field)
        new = NewImage(image.image, encoded.sha256, marks, embeddings)
        if not examples:
            return Encoded(new, [], warnings)
        own = embeddings_of(examples, embeddings[self._detector.fingerprint])
        plain = plain_objects(self._detector, encoded, ClassList.of(examples, own)) if image.complete else None
        return Encoded(new, suspects_of(examples, len(clicked), own, own.own_scores_N1[:, 0], field), warnings, plain)

    def encode_again(self, data: bytes, marks: Sequence[Mark]) -> dict[str, dict[str, bytes]]:
        """By fingerprint, and then by id."""
        return self._encode(self._detector.images.encode(data), marks, "")

    def _encode(self, encoded: EncodedImage, marks: Sequence[Mark], field: str) -> dict[str, dict[str, bytes]]:
        embeddings = {}
        if examples := [mark for mark in marks if isinstance(mark, StoredExample)]:
            embeddings[self._detector.fingerprint] = self._encode_examples(encoded, examples, field)
        if interactions := [mark for mark in marks if isinstance(mark, StoredInteraction)]:
            vectors_NV = self._recogniser.embed_to_store(encoded, interactions, field)
            embeddings[self._recogniser.fingerprint] = _to_blobs(interactions, vectors_NV)
        for mark in marks:
            if isinstance(mark, CompleteImage):
                embeddings.setdefault(self._detector.fingerprint, {})[mark.id] = b""
        return embeddings

    def _encode_examples(self, image: EncodedImage, examples: Sequence[StoredExample], field: str) -> dict[str, bytes]:
        """The description of its crop, where one has it, follows an example's embedding."""
        detector = self._detector
        embedded = for_other_images(detector, image, embed(detector, image, examples, field, with_fits=True))
        blobs = _to_blobs(examples, embedded.packed())
        if detector.crops and (rows := worth_describing(examples, detector.config.classifying)):
            crops_NV = detector.crops.describe(image, embedded.boxes_N4[rows])
            blobs |= {
                key: blobs[key] + crop for key, crop in _to_blobs([examples[at] for at in rows], crops_NV).items()
            }
        return blobs


def vectors_of(marks: Sequence[Mark], embeddings: Mapping[str, bytes]) -> np.ndarray:
    return np.array(
        [np.frombuffer(embeddings[mark.id], STORED_FLOAT) for mark in marks] or np.zeros((0, 0)), np.float32
    )


def embeddings_of(examples: Sequence[StoredExample], blobs: Mapping[str, bytes]) -> Embeddings:
    rows = [np.frombuffer(blobs[example.id], STORED_FLOAT) for example in examples]
    return Embeddings.unpacked(np.array([row_V[: Embeddings.packed_length(row_V)] for row_V in rows], np.float32))


def classes_of(held: PromptSet, blobs: Mapping[str, bytes]) -> ClassList:
    return ClassList.of(held.examples, embeddings_of(held.examples, blobs))._replace(
        complete=frozenset(each.image_sha256 for each in held.complete_images),
        names=tuple(held.classes),
        specimens=_specimens_of(held.examples, blobs),
    )


def _specimens_of(examples: Sequence[StoredExample], blobs: Mapping[str, bytes]) -> Specimens:
    crops = {}
    for example in examples:
        row_V = np.frombuffer(blobs[example.id], STORED_FLOAT)
        if len(crop_V := row_V[Embeddings.packed_length(row_V) :]):
            crops[example.id] = crop_V
    described = [example for example in examples if example.id in crops]
    described.sort(key=lambda each: (each.negative, each.label, each.scope, each.image_sha256, each.box))
    if not described:
        return NO_SPECIMENS
    return Specimens(
        np.array([each.negative for each in described]),
        np.array([each.label for each in described], object),
        np.array([each.image_sha256 for each in described], object),
        np.array([crops[each.id] for each in described], np.float32),
        embeddings_of(described, blobs).descriptors,
    )


def _to_blobs(marks: Sequence[Mark], vectors_NV: np.ndarray) -> dict[str, bytes]:
    return {mark.id: vector.tobytes() for mark, vector in zip(marks, vectors_NV.astype(STORED_FLOAT), strict=True)}
