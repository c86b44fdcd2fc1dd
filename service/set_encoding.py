"""Between what is drawn on a prompt set's images and the vectors that are stored for it."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from lookalike.service.detector import Detector
from lookalike.service.messages import ExampleImage, StoredExample, StoredInteraction
from lookalike.service.store.records import Mark, NewImage

M = TypeVar("M", bound=Mark)

STORED_FLOAT = np.dtype("<f4")


class SetEncoder:
    """Its methods run as jobs of the worker."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.fingerprints = (detector.fingerprint,)

    def new_image(self, image: ExampleImage, field: str) -> NewImage:
        sha256 = self._detector.see(image.image, field).sha256
        examples = [StoredExample(id=uuid.uuid4().hex, image_sha256=sha256, **e.model_dump()) for e in image.examples]
        interactions = [
            StoredInteraction(id=uuid.uuid4().hex, image_sha256=sha256, **i.model_dump()) for i in image.interactions
        ]
        embeddings = self.encode(image.image, [*examples, *interactions], field)
        return NewImage(image.image, sha256, examples, interactions, embeddings)

    def encode(self, data: bytes, marks: Sequence[Mark], field: str = "") -> dict[str, dict[str, bytes]]:
        """By fingerprint, and then by id."""
        embeddings = {}
        if examples := [mark for mark in marks if isinstance(mark, StoredExample)]:
            vectors_NV = self._detector.embed(self._detector.see(data, field), examples, field)
            embeddings[self._detector.fingerprint] = _to_blobs(examples, vectors_NV)
        return embeddings


def vectors_of(marks: Sequence[Mark], embeddings: Mapping[str, bytes]) -> np.ndarray:
    return np.array([np.frombuffer(embeddings[mark.id], STORED_FLOAT) for mark in marks], np.float32)


def by_image(marks: Iterable[M]) -> dict[str, list[M]]:
    groups = defaultdict(list)
    for mark in marks:
        groups[mark.image_sha256].append(mark)
    return groups


def _to_blobs(marks: Sequence[Mark], vectors_NV: np.ndarray) -> dict[str, bytes]:
    return {mark.id: vector.tobytes() for mark, vector in zip(marks, vectors_NV.astype(STORED_FLOAT), strict=True)}
