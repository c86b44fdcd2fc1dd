"""Prompt sets: storing them, and handing what they hold to the models."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from lookalike.service.admission import Budget
from lookalike.service.classes import ClassList
from lookalike.service.detector import Detector
from lookalike.service.errors import NotFound, Overloaded, StoreUnavailable, quoted
from lookalike.service.messages import ExampleImage, PromptSet, PromptSetList, StoredInteraction
from lookalike.service.metrics import count_lookup
from lookalike.service.set_encoding import SetEncoder, by_image, vectors_of
from lookalike.service.set_files import SetFile, write_set_file
from lookalike.service.settings import MIB
from lookalike.service.store.records import Change, Mark, Snapshot, Store, marks
from lookalike.service.worker import Worker

T = TypeVar("T")

CLASS_CACHE_BYTES = 256 * MIB
STORE_THREADS = 8
MAX_STORE_CALLS = 512
MAX_EXPORTS = 2
"""In progress at once. Each is built in memory."""


class LoadedSet(NamedTuple):
    version: int | None
    classes: ClassList
    thresholds: dict[str, float]
    interactions: list[StoredInteraction]
    interaction_vectors_NV: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.classes.nbytes + self.interaction_vectors_NV.nbytes + 1024 * (1 + len(self.interactions))


NO_SET = LoadedSet(None, ClassList.of([], []), {}, [], np.zeros((0, 0), np.float32))


class PromptSets:
    def __init__(self, store: Store, detector: Detector, worker: Worker, queue: Budget) -> None:
        self._store, self._detector, self._worker, self._queue = store, detector, worker, queue
        self._encoder = SetEncoder(detector)
        # Threads of its own, so that a store that hangs holds up no request that does without it.
        self._store_threads = ThreadPoolExecutor(STORE_THREADS, thread_name_prefix="store")
        self._store_calls, self._exports = Budget("store_calls", MAX_STORE_CALLS), Budget("exports", MAX_EXPORTS)
        self._loading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._by_revision: LRUCache[str, LoadedSet] = LRUCache(
            CLASS_CACHE_BYTES, lambda loaded: min(loaded.nbytes, CLASS_CACHE_BYTES)
        )

    async def write(
        self,
        name: str,
        images: Sequence[ExampleImage],
        *,
        replace: bool,
        create_only: bool = False,
        thresholds: Mapping[str, float] = {},
    ) -> PromptSet:
        """Create or replace a set, or else add to one. If any image or box is refused, nothing changes."""
        with self._queue.hold():
            # A store that is down, or a misspelt name, fails before any encoding.
            await self._stored(self._store.check if replace else partial(self._store.revision, name))
            # One job for each image lets other requests in between.
            encoded = [
                await self._worker.run(partial(self._encoder.new_image, image, f"images[{index}]."))
                for index, image in enumerate(images)
            ]
            change = Change(encoded, replace, create_only, thresholds)
            return await self._stored(partial(self._store.write, name, change))

    async def import_file(self, name: str, file: SetFile, *, create_only: bool = False) -> PromptSet:
        return await self.write(name, file.images, replace=True, create_only=create_only, thresholds=file.thresholds)

    async def put_thresholds(self, name: str, thresholds: Mapping[str, float]) -> PromptSet:
        return await self._stored(partial(self._store.put_thresholds, name, thresholds))

    async def image(self, name: str, sha256: str) -> bytes:
        await self._stored(partial(self._store.revision, name))
        if (data := await self._stored(partial(self._store.image, name, sha256))) is None:
            raise NotFound(f"prompt set {quoted(name)} has no image with the SHA-256 {quoted(sha256)}")
        return data

    async def read(self, name: str) -> PromptSet:
        return await self._stored(partial(self._store.read, name))

    async def list_all(self) -> PromptSetList:
        return PromptSetList(prompt_sets=await self._stored(self._store.summaries))

    async def delete(self, name: str) -> None:
        await self._stored(partial(self._store.delete, name))

    async def delete_example(self, name: str, example_id: str) -> PromptSet:
        return await self._stored(partial(self._store.delete_example, name, example_id))

    async def export(self, name: str, max_request_bytes: int) -> bytes:
        def build() -> bytes:
            prompt_set = self._store.read(name)
            return write_set_file(prompt_set, self._images_of(prompt_set), max_request_bytes)

        with self._exports.hold():
            return await self._stored(build)

    async def load(self, name: str) -> LoadedSet:
        """The set's current version, encoded again first if it was stored under another model."""
        revision = await self._stored(partial(self._store.revision, name))
        count_lookup("classes", hit=revision in self._by_revision)
        async with self._loading.setdefault(revision, asyncio.Lock()):  # so that only the first caller does the work
            if loaded := self._by_revision.get(revision):
                return loaded
            snapshot = await self._encoded_snapshot(name)
            loaded = self._by_revision[snapshot.revision] = await asyncio.to_thread(_assemble, snapshot)
            return loaded

    async def _encoded_snapshot(self, name: str) -> Snapshot:
        while True:  # again if examples were added meanwhile, by a replica with another model
            snapshot = await self._stored(partial(self._store.snapshot, name, *self._encoder.fingerprints))
            missing = [mark for mark in marks(snapshot.prompt_set) if mark.id not in snapshot.embeddings]
            if not missing:
                return snapshot
            for sha256, drawn in by_image(missing).items():
                data = await self._stored(partial(self._store.image, name, sha256))
                if data is None:
                    if await self._stored(partial(self._store.revision, name)) == snapshot.revision:
                        raise StoreUnavailable(f"prompt set {quoted(name)} has lost an image; replace the set")
                    break
                encoded = await self._worker.run(partial(self._encoder.encode, data, drawn))
                for fingerprint, embeddings in encoded.items():
                    await self._stored(partial(self._store.put_embeddings, name, fingerprint, embeddings))

    async def _stored(self, call: Callable[[], T]) -> T:
        with self._store_calls.hold():
            return await asyncio.wrap_future(self._store_threads.submit(call))

    def _images_of(self, prompt_set: PromptSet) -> Iterator[tuple[bytes, list[Mark]]]:
        for sha256, drawn in by_image(marks(prompt_set)).items():
            data = self._store.image(prompt_set.name, sha256)
            if data is None:
                raise Overloaded(f"prompt set {quoted(prompt_set.name)} changed while it was exported; try again")
            yield data, drawn


def _assemble(snapshot: Snapshot) -> LoadedSet:
    held, embeddings = snapshot.prompt_set, snapshot.embeddings
    classes = ClassList.of(held.examples, vectors_of(held.examples, embeddings))
    return LoadedSet(
        held.version, classes, held.thresholds, held.interactions, vectors_of(held.interactions, embeddings)
    )
