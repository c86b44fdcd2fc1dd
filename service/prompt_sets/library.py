"""Prompt sets: storing them, and handing what they hold to the models."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache

from lookalike.quoting import quoted
from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.example_checks import capped, check_examples
from lookalike.service.detection.knowledge import NOTHING_KNOWN, SetKnowledge
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.interactions.taught import NOTHING_TAUGHT, Taught
from lookalike.service.prompt_sets import suggestions
from lookalike.service.prompt_sets.encoding import SetEncoder, embeddings_of, vectors_of
from lookalike.service.prompt_sets.files import SetFile, write_set_file
from lookalike.service.prompt_sets.store.records import Change, Snapshot, Store, by_image, marks
from lookalike.service.runtime.admission import Budget
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.worker import Worker
from lookalike.service.schema.errors import NotFound, Overloaded, StoreUnavailable
from lookalike.service.schema.messages import ExampleImage, PromptSet, PromptSetList, SuggestedThresholds
from lookalike.service.settings import MIB

CLASS_CACHE_BYTES = 256 * MIB
STORE_THREADS = 8
MAX_STORE_CALLS = 512
MAX_EXPORTS = 2
"""In progress at once. Each is built in memory."""


class LoadedSet(NamedTuple):
    version: int | None
    knowledge: SetKnowledge
    taught: Taught

    @property
    def classes(self) -> ClassList:
        return self.knowledge.classes

    @property
    def nbytes(self) -> int:
        return self.knowledge.nbytes + self.taught.nbytes + 1024


NO_SET = LoadedSet(None, NOTHING_KNOWN, NOTHING_TAUGHT)


class PromptSets:
    def __init__(self, store: Store, detector: Detector, recogniser: Recogniser, worker: Worker, queue: Budget) -> None:
        self._store, self._detector, self._worker, self._queue = store, detector, worker, queue
        self._encoder = SetEncoder(detector, recogniser)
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
        classes: Sequence[str] = (),
        thresholds: Mapping[str, float] = {},
    ) -> PromptSet:
        """Create or replace a set, or else add to one. If any image or box is refused, nothing changes."""
        with self._queue.hold():
            # A store that is down, or a misspelt name, fails before any encoding.
            await self._stored(self._store.check)
            before = NO_SET if replace else await self.load(name)
            # One job for each image lets other requests in between.
            encoded = [
                await self._worker.run(partial(self._encoder.new_image, image, f"images[{index}]."))
                for index, image in enumerate(images)
            ]
            suspects = [suspect for each in encoded for suspect in each.suspects]
            warnings = [warning for each in encoded for warning in each.warnings]
            warnings += await asyncio.to_thread(
                check_examples, self._detector.config.checking, suspects, before.classes
            )
            change = Change(
                [each.image for each in encoded], replace, classes, thresholds=thresholds, create_only=create_only
            )
            written = await self._stored(partial(self._store.write, name, change))
            return written.model_copy(update={"warnings": capped(warnings)})

    async def import_file(self, name: str, file: SetFile, *, create_only: bool = False) -> PromptSet:
        return await self.write(
            name, file.images, replace=True, create_only=create_only, classes=file.classes, thresholds=file.thresholds
        )

    async def put_thresholds(self, name: str, thresholds: Mapping[str, float]) -> PromptSet:
        return await self._stored(
            partial(self._store.write, name, Change(thresholds=thresholds, clear_thresholds=True))
        )

    async def suggest_thresholds(self, name: str) -> SuggestedThresholds:
        with self._queue.hold():
            snapshot, scores = await self._encoded_snapshot(name), defaultdict(list)
            examples = snapshot.prompt_set.examples
            for sha256, left_out in (await asyncio.to_thread(suggestions.images_to_try, examples)).items():
                data = await self._stored(partial(self._image_in_use, name, sha256))
                others = await asyncio.to_thread(_classes, snapshot, without_image=sha256)
                work = partial(suggestions.left_out_scores, self._detector, data, left_out, others)
                for label, score in await self._worker.run(work):
                    scores[label].append(score)
        thresholds, warnings = suggestions.suggest(sorted({e.label for e in examples if not e.negative}), scores)
        version = snapshot.prompt_set.version
        return SuggestedThresholds(thresholds=thresholds, warnings=capped(warnings), prompt_set_version=version)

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
        return await self._stored(partial(self._store.write, name, Change(remove=example_id)))

    async def export(self, name: str, max_request_bytes: int) -> bytes:
        def build() -> bytes:
            return write_set_file(self._store.read(name), partial(self._image_in_use, name), max_request_bytes)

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
                encoded = await self._worker.run(partial(self._encoder.encode_again, data, drawn))
                for fingerprint, embeddings in encoded.items():
                    await self._stored(partial(self._store.put_embeddings, name, fingerprint, embeddings))

    async def _stored[T](self, call: Callable[[], T]) -> T:
        with self._store_calls.hold():
            return await asyncio.wrap_future(self._store_threads.submit(call))

    def _image_in_use(self, name: str, sha256: str) -> bytes:
        if (data := self._store.image(name, sha256)) is None:
            raise Overloaded(f"prompt set {quoted(name)} changed while it was being read; try again")
        return data


def _classes(snapshot: Snapshot, without_image: str | None = None) -> ClassList:
    examples = [example for example in snapshot.prompt_set.examples if example.image_sha256 != without_image]
    classes = ClassList.of(examples, embeddings_of(examples, snapshot.embeddings))
    complete = {each.image_sha256 for each in snapshot.prompt_set.complete_images} - {without_image}
    return classes._replace(complete=frozenset(complete), names=tuple(snapshot.prompt_set.classes))


def _assemble(snapshot: Snapshot) -> LoadedSet:
    held = snapshot.prompt_set
    taught = Taught(held.interactions, vectors_of(held.interactions, snapshot.embeddings))
    return LoadedSet(held.version, SetKnowledge(_classes(snapshot), held.thresholds), taught)
