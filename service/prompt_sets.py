"""Prompt sets: encoding their examples, storing them, and handing their classes to the detector."""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from lookalike.service.admission import Budget
from lookalike.service.classes import ClassList
from lookalike.service.detector import Detector
from lookalike.service.errors import Overloaded, StoreUnavailable, quoted
from lookalike.service.messages import ExampleImage, PromptSet, PromptSetList, StoredExample
from lookalike.service.metrics import count_lookup
from lookalike.service.set_files import write_set_file
from lookalike.service.settings import MIB
from lookalike.service.store.records import NewImage, Snapshot, Store
from lookalike.service.worker import Worker

T = TypeVar("T")

CLASS_CACHE_BYTES = 256 * MIB
STORE_THREADS = 8
MAX_STORE_CALLS = 512
MAX_EXPORTS = 2
"""In progress at once. Each is built in memory."""
STORED_FLOAT = np.dtype("<f4")


class LoadedSet(NamedTuple):
    version: int
    classes: ClassList


class PromptSets:
    def __init__(self, store: Store, detector: Detector, worker: Worker, queue: Budget) -> None:
        self._store, self._detector, self._worker, self._queue = store, detector, worker, queue
        # Threads of its own, so that a store that hangs holds up no request that does without it.
        self._store_threads = ThreadPoolExecutor(STORE_THREADS, thread_name_prefix="store")
        self._store_calls, self._exports = Budget("store_calls", MAX_STORE_CALLS), Budget("exports", MAX_EXPORTS)
        self._loading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._by_revision: LRUCache[str, LoadedSet] = LRUCache(
            CLASS_CACHE_BYTES, lambda loaded: min(loaded.classes.nbytes + 1024, CLASS_CACHE_BYTES)
        )

    async def write(self, name: str, images: Sequence[ExampleImage], *, replace: bool) -> PromptSet:
        """Create or replace a set, or else add to one. If any image or box is refused, nothing changes."""
        with self._queue.hold():
            # A store that is down, or a misspelt name, fails before any encoding.
            await self._stored(self._store.check if replace else partial(self._store.revision, name))
            # One job for each image lets other requests in between.
            encoded = [
                await self._worker.run(partial(self._encode_new, image, f"images[{index}]."))
                for index, image in enumerate(images)
            ]
            fingerprint = self._detector.fingerprint
            return await self._stored(partial(self._store.write, name, encoded, fingerprint, replace=replace))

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
        fingerprint = self._detector.fingerprint
        while True:  # again if examples were added meanwhile, by a replica with another model
            snapshot = await self._stored(partial(self._store.snapshot, name, fingerprint))
            missing = [example for example in snapshot.prompt_set.examples if example.id not in snapshot.embeddings]
            if not missing:
                return snapshot
            for sha256, examples in _by_image(missing).items():
                data = await self._stored(partial(self._store.image, name, sha256))
                if data is None:
                    if await self._stored(partial(self._store.revision, name)) == snapshot.revision:
                        raise StoreUnavailable(f"prompt set {quoted(name)} has lost an image; replace the set")
                    break
                embeddings = await self._worker.run(partial(self._encode_again, data, examples))
                await self._stored(partial(self._store.put_embeddings, name, fingerprint, embeddings))

    async def _stored(self, call: Callable[[], T]) -> T:
        with self._store_calls.hold():
            return await asyncio.wrap_future(self._store_threads.submit(call))

    def _images_of(self, prompt_set: PromptSet) -> Iterator[tuple[bytes, list[StoredExample]]]:
        for sha256, examples in _by_image(prompt_set.examples).items():
            data = self._store.image(prompt_set.name, sha256)
            if data is None:
                raise Overloaded(f"prompt set {quoted(prompt_set.name)} changed while it was exported; try again")
            yield data, examples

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


def _assemble(snapshot: Snapshot) -> LoadedSet:
    examples = snapshot.prompt_set.examples
    vectors = [np.frombuffer(snapshot.embeddings[example.id], STORED_FLOAT) for example in examples]
    return LoadedSet(snapshot.prompt_set.version, ClassList.of(examples, vectors))


def _by_image(examples: Iterable[StoredExample]) -> dict[str, list[StoredExample]]:
    groups = defaultdict(list)
    for example in examples:
        groups[example.image_sha256].append(example)
    return groups


def _to_blobs(vectors: np.ndarray) -> list[bytes]:
    return [vector.tobytes() for vector in vectors.astype(STORED_FLOAT)]
