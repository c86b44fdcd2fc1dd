"""Between what is drawn on a prompt set's images and the vectors that are stored for it."""

import uuid
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.clicks import read_clicks
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.example_checks import Suspect, suspects_of
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.prompts import embed
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.prompt_sets.store.records import Mark, NewImage
from lookalike.service.schema.messages import CompleteImage, ExampleImage, Message, StoredExample, StoredInteraction

STORED_FLOAT = np.dtype("<f4")


class Encoded(NamedTuple):
    image: NewImage
    suspects: list[Suspect]
    warnings: list[str]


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
        return Encoded(new, suspects_of(examples, len(clicked), own, own.own_scores_N1[:, 0], field), warnings)

    def encode_again(self, data: bytes, marks: Sequence[Mark]) -> dict[str, dict[str, bytes]]:
        """By fingerprint, and then by id."""
        return self._encode(self._detector.images.encode(data), marks, "")

    def _encode(self, encoded: EncodedImage, marks: Sequence[Mark], field: str) -> dict[str, dict[str, bytes]]:
        embeddings = {}
        if examples := [mark for mark in marks if isinstance(mark, StoredExample)]:
            vectors_NV = embed(self._detector, encoded, examples, field, with_fits=True).packed()
            embeddings[self._detector.fingerprint] = _to_blobs(examples, vectors_NV)
        if interactions := [mark for mark in marks if isinstance(mark, StoredInteraction)]:
            vectors_NV = self._recogniser.embed_to_store(encoded, interactions, field)
            embeddings[self._recogniser.fingerprint] = _to_blobs(interactions, vectors_NV)
        for mark in marks:
            if isinstance(mark, CompleteImage):
                embeddings.setdefault(self._detector.fingerprint, {})[mark.id] = b""
        return embeddings


def vectors_of(marks: Sequence[Mark], embeddings: Mapping[str, bytes]) -> np.ndarray:
    return np.array(
        [np.frombuffer(embeddings[mark.id], STORED_FLOAT) for mark in marks] or np.zeros((0, 0)), np.float32
    )


def embeddings_of(examples: Sequence[StoredExample], blobs: Mapping[str, bytes]) -> Embeddings:
    return Embeddings.unpacked(vectors_of(examples, blobs))


def _to_blobs(marks: Sequence[Mark], vectors_NV: np.ndarray) -> dict[str, bytes]:
    return {mark.id: vector.tobytes() for mark, vector in zip(marks, vectors_NV.astype(STORED_FLOAT), strict=True)}
