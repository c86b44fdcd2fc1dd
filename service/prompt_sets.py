"""Prompt sets: encoding their examples, storing them, and handing their classes to the detector."""

import asyncio
import uuid
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from lookalike.service.classes import ClassList
from lookalike.service.detector import Detector
from lookalike.service.messages import ExampleImage, ExampleImages, PromptSet, PromptSetList, StoredExample
from lookalike.service.settings import MIB
from lookalike.service.store.records import NewImage, Snapshot
from lookalike.service.store.sqlite import SqliteStore
from lookalike.service.worker import Worker

CLASS_CACHE_BYTES = 256 * MIB
IMAGES_PER_STEP = 16
"""How many source images are in memory at once while a set is encoded for a new model."""
STORED_FLOAT = np.dtype("<f4")


class LoadedSet(NamedTuple):
    version: int
    classes: ClassList


class PromptSets:
    def __init__(self, store: SqliteStore, detector: Detector, worker: Worker) -> None:
        self._store, self._detector, self._worker = store, detector, worker
        self._by_revision: LRUCache[str, LoadedSet] = LRUCache(
            CLASS_CACHE_BYTES, lambda loaded: min(loaded.classes.nbytes + 1024, CLASS_CACHE_BYTES)
        )

    async def write(self, name: str, request: ExampleImages, *, replace: bool) -> PromptSet:
        """Create or replace a set, or else add to one. If any image or box is refused, nothing changes."""
        with self._worker.admit():
            if not replace:
                await asyncio.to_thread(self._store.revision, name)  # a misspelt name fails before any encoding
            # One job for each image lets other requests in between.
            images = [
                await self._worker.run(partial(self._encode_new, image, f"images[{index}]."))
                for index, image in enumerate(request.images)
            ]
            return await asyncio.to_thread(self._store.write, name, images, self._detector.fingerprint, replace=replace)

    async def read(self, name: str) -> PromptSet:
        return await asyncio.to_thread(self._store.read, name)

    async def list_all(self) -> PromptSetList:
        return PromptSetList(prompt_sets=await asyncio.to_thread(self._store.summaries))

    async def delete(self, name: str) -> None:
        await asyncio.to_thread(self._store.delete, name)

    async def delete_example(self, name: str, example_id: str) -> PromptSet:
        return await asyncio.to_thread(self._store.delete_example, name, example_id)

    async def load(self, name: str) -> LoadedSet:
        """The set's current version, encoded again first if it was stored under another model."""
        if loaded := self._by_revision.get(await asyncio.to_thread(self._store.revision, name)):
            return loaded
        fingerprint = self._detector.fingerprint
        while (snapshot := await asyncio.to_thread(self._store.snapshot, name, fingerprint, IMAGES_PER_STEP)).images:
            for sha256, data in snapshot.images.items():
                examples = [example for example in snapshot.prompt_set.examples if example.image_sha256 == sha256]
                embeddings = await self._worker.run(partial(self._encode_again, data, examples))
                await asyncio.to_thread(self._store.put_embeddings, fingerprint, embeddings)
        loaded = self._by_revision[snapshot.revision] = await asyncio.to_thread(self._assemble, snapshot)
        return loaded

    def _encode_new(self, image: ExampleImage, field: str) -> NewImage:
        seen = self._detector.see(image.image, field)
        vectors = self._detector.embed(seen, image.examples, field)
        examples = [
            StoredExample(id=uuid.uuid4().hex, image_sha256=seen.sha256, **example.model_dump())
            for example in image.examples
        ]
        return NewImage(image.image, examples, _to_blobs(vectors))

    def _encode_again(self, data: bytes, examples: Sequence[StoredExample]) -> dict[str, bytes]:
        vectors = self._detector.embed(self._detector.see(data), examples)
        return {example.id: blob for example, blob in zip(examples, _to_blobs(vectors), strict=True)}

    def _assemble(self, snapshot: Snapshot) -> LoadedSet:
        examples = snapshot.prompt_set.examples
        vectors = [np.frombuffer(snapshot.embeddings[example.id], STORED_FLOAT) for example in examples]
        return LoadedSet(snapshot.prompt_set.version, ClassList.of(examples, vectors))


def _to_blobs(vectors: np.ndarray) -> list[bytes]:
    return [vector.tobytes() for vector in vectors.astype(STORED_FLOAT)]
