"""Prompt sets: storing them, and handing what they hold to the models."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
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
from lookalike.service.prompt_sets import suggestions, validation
from lookalike.service.prompt_sets.encoding import SetEncoder, classes_of, vectors_of
from lookalike.service.prompt_sets.exporting import write_set_file
from lookalike.service.prompt_sets.store import rules
from lookalike.service.prompt_sets.store.records import Change, Snapshot, Store, by_image, marks
from lookalike.service.prompt_sets.unboxed import about_unboxed
from lookalike.service.runtime.admission import Budget
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.worker import Worker
from lookalike.service.schema.doings import taught_label
from lookalike.service.schema.errors import NotFound, Overloaded, StoreFull, StoreReadOnly, StoreUnavailable
from lookalike.service.schema.messages import (
    Draft,
    ExampleImages,
    PromptSet,
    PromptSetList,
    SetUpdate,
    SuggestedThresholds,
    Thresholds,
)
from lookalike.service.schema.set_file import SetFile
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
    taught_thresholds: Mapping[str, float] = {}
    """Both are empty unless the set was loaded with its interactions."""

    @property
    def classes(self) -> ClassList:
        return self.knowledge.classes

    @property
    def nbytes(self) -> int:
        return self.knowledge.nbytes + self.taught.nbytes + 1024


NO_SET = LoadedSet(None, NOTHING_KNOWN, NOTHING_TAUGHT)


class PromptSets:
    def __init__(
        self,
        store: Store,
        detector: Detector,
        recogniser: Recogniser,
        worker: Worker,
        queue: Budget,
        max_file_bytes: int,
    ) -> None:
        self._max_file_bytes = max_file_bytes
        self._store, self._detector, self._worker, self._queue = store, detector, worker, queue
        self._encoder = SetEncoder(detector, recogniser)
        # Threads of its own, so that a store that hangs holds up no request that does without it.
        self._store_threads = ThreadPoolExecutor(STORE_THREADS, thread_name_prefix="store")
        self._store_calls, self._exports = Budget("store_calls", MAX_STORE_CALLS), Budget("exports", MAX_EXPORTS)
        self._loading: WeakValueDictionary[tuple[str, bool] | str, asyncio.Lock] = WeakValueDictionary()
        self._by_revision: LRUCache[tuple[str, bool], LoadedSet] = LRUCache(
            CLASS_CACHE_BYTES, lambda loaded: min(loaded.nbytes, CLASS_CACHE_BYTES)
        )

    async def put_prompt_set(
        self, name: str, body: ExampleImages | SetFile, *, create_only: bool, if_version: int | None
    ) -> PromptSet:
        change = Change(replace=True, create_only=create_only, if_version=if_version)
        return await self._write(name, body, change, partial(self._store.write, name))

    import_prompt_set = put_prompt_set

    async def add_examples(self, name: str, body: ExampleImages, *, if_version: int | None) -> PromptSet:
        change = Change(same_box_iou=self._detector.config.pinning.same_box_iou, if_version=if_version)
        return await self._write(
            name, body, change, partial(self._store.write, name), beside=partial(self._load_encoded, name)
        )

    async def create_draft(self, name: str, *, create_only: bool, if_version: int | None) -> Draft:
        """The conditions only spare an upload that its commit would refuse."""
        await self._check_conditions(name, Change(replace=True, create_only=create_only, if_version=if_version))
        return Draft(id=await self._stored(partial(self._store.create_draft, name)))

    async def add_to_draft(self, name: str, draft: str, body: ExampleImages) -> PromptSet:
        write = partial(self._store.write_draft, name, draft)
        await self._stored(partial(write, Change()))  # one that has expired fails before any encoding
        return await self._write(name, body, Change(), write)

    async def commit_draft(self, name: str, draft: str, *, create_only: bool, if_version: int | None) -> PromptSet:
        change = Change(create_only=create_only, if_version=if_version)
        return await self._stored(partial(self._store.commit_draft, name, draft, change))

    async def delete_draft(self, name: str, draft: str) -> None:
        await self._stored(partial(self._store.delete_draft, name, draft))

    async def update_prompt_set(self, name: str, body: SetUpdate, *, if_version: int | None) -> PromptSet:
        thresholds = dict.fromkeys(body.remove_thresholds) | body.thresholds
        change = Change(thresholds=thresholds, remove_classes=body.remove_classes, if_version=if_version)
        return await self._stored(partial(self._store.write, name, change))

    async def put_thresholds(self, name: str, body: Thresholds, *, if_version: int | None) -> PromptSet:
        change = Change(thresholds=body.thresholds, clear_thresholds=True, if_version=if_version)
        return await self._stored(partial(self._store.write, name, change))

    async def suggest_thresholds(self, name: str) -> SuggestedThresholds:
        with self._queue.hold():
            loaded, scores = await self.load(name), defaultdict(list)
            classes, learnt = loaded.classes, loaded.knowledge.learnt_thresholds
            for sha256, left_out in (await asyncio.to_thread(suggestions.images_to_try, classes.marks)).items():
                data = await self._stored(partial(self._image_in_use, name, sha256))
                work = partial(suggestions.left_out_scores, self._detector, data, left_out, classes)
                for label, score in await self._worker.run(work):
                    scores[label].append(score)
        thresholds, warnings = suggestions.suggest(sorted(classes.positives.keys() - learnt.keys()), scores)
        if (await self.get_prompt_set(name)).interactions:
            warnings.append("interactions get no suggestion: choose their thresholds by trying a few photos")
        return SuggestedThresholds(
            thresholds={**thresholds, **learnt}, warnings=capped(warnings), prompt_set_version=loaded.version
        )

    async def get_image(self, name: str, sha256: str) -> bytes:
        await self._stored(partial(self._store.revision, name))
        if (data := await self._stored(partial(self._store.image, name, sha256))) is None:
            raise NotFound(f"prompt set {quoted(name)} has no image with the SHA-256 {quoted(sha256)}")
        return data

    async def get_prompt_set(self, name: str) -> PromptSet:
        return await self._stored(partial(self._store.read, name))

    async def list_prompt_sets(self) -> PromptSetList:
        return PromptSetList(prompt_sets=await self._stored(self._store.summaries))

    async def delete_prompt_set(self, name: str) -> None:
        await self._stored(partial(self._store.delete, name))

    async def delete_example(self, name: str, example_id: str) -> PromptSet:
        return await self._stored(partial(self._store.write, name, Change(remove=example_id)))

    async def export_prompt_set(self, name: str) -> bytes:
        def build() -> bytes:
            return write_set_file(self._store.read(name), partial(self._image_in_use, name), self._max_file_bytes)

        with self._exports.hold():
            return await self._stored(build)

    async def load(self, name: str, *, with_interactions: bool = False) -> LoadedSet:
        """The set's current version, with what it learns from its complete images.

        Encoding its interactions again needs the tower for open words, which detection must do without.
        """
        key = await self._stored(partial(self._store.revision, name)), with_interactions
        count_lookup("classes", hit=key in self._by_revision)
        async with self._loading.setdefault(key, asyncio.Lock()):  # so that only the first caller does the work
            while not (loaded := self._by_revision.get(key)):
                snapshot = await self._encoded_snapshot(name, with_interactions=with_interactions)
                if learnt := await self._learnt(name, snapshot):
                    loaded = await asyncio.to_thread(_with_taught, learnt, snapshot)
                    self._by_revision[snapshot.revision, with_interactions] = loaded
                    return loaded
                await self._check_changed(name, snapshot)
            return loaded

    async def _learnt(self, name: str, snapshot: Snapshot) -> LoadedSet | None:
        """Once for a revision, whichever kind of request comes first. None if one of its images is gone."""
        key = snapshot.revision, False
        async with self._loading.setdefault(snapshot.revision, asyncio.Lock()):
            if loaded := self._by_revision.get(key):
                return loaded
            loaded, files = await asyncio.to_thread(_assemble, snapshot), []
            for sha256 in validation.images_to_search(loaded.classes, self._detector.config.validation):
                if (data := await self._stored(partial(self._store.image, name, sha256))) is None:
                    return None
                files.append(data)
            if files:
                work = partial(validation.learn, self._detector, loaded.knowledge, files)
                loaded = loaded._replace(knowledge=await self._worker.run(work))
            self._by_revision[key] = loaded
            return loaded

    async def _load_encoded(self, name: str) -> LoadedSet:
        """Without waiting for anything to be learnt."""
        if loaded := self._by_revision.get((await self._stored(partial(self._store.revision, name)), False)):
            return loaded
        return await asyncio.to_thread(_assemble, await self._encoded_snapshot(name))

    async def _check_changed(self, name: str, snapshot: Snapshot) -> None:
        """For when an image of the snapshot is gone."""
        if await self._stored(partial(self._store.revision, name)) == snapshot.revision:
            raise StoreUnavailable(f"prompt set {quoted(name)} has lost an image; replace the set")

    async def _write(
        self,
        name: str,
        body: ExampleImages | SetFile,
        change: Change,
        write: Callable[[Change], PromptSet],
        *,
        beside: Callable[[], Awaitable[LoadedSet]] | None = None,
    ) -> PromptSet:
        """If any image or box is refused, nothing changes. `beside` loads the set that the new examples join."""
        with self._queue.hold():
            # A store that is down, a misspelt name or a name that is taken fails before any encoding.
            await self._check_conditions(name, change)
            before = await beside() if beside else NO_SET
            # One job for each image lets other requests in between.
            encoded = [
                await self._worker.run(partial(self._encoder.new_image, image, f"images[{index}]."))
                for index, image in enumerate(body.images)
            ]
            suspects = [suspect for each in encoded for suspect in each.suspects]
            warnings = [warning for each in encoded for warning in each.warnings]
            warnings += await asyncio.to_thread(
                check_examples, self._detector.config.checking, suspects, before.classes
            )
            images = [each.image for each in encoded]
            change = change._replace(images=images, classes=body.classes, thresholds=body.thresholds)
            written = await self._stored(partial(write, change))
            on_image = by_image(written.examples)
            doubts = [
                warning
                for index, each in enumerate(encoded)
                if each.plain
                for warning in about_unboxed(each.plain, on_image.get(each.image.sha256, []), f"images[{index}]")
            ]
            return written.model_copy(update={"warnings": capped([*written.warnings, *doubts, *warnings])})

    async def _check_conditions(self, name: str, change: Change) -> None:
        """Ahead of the write, which checks them again."""
        await self._stored(self._store.check)
        if change.create_only or change.if_version is not None:
            version = None
            with suppress(NotFound):
                version = (await self.get_prompt_set(name)).version
            rules.check_conditions(name, version, change)

    async def _encoded_snapshot(self, name: str, *, with_interactions: bool = False) -> Snapshot:
        """Encoded again first if it was stored under another model."""
        unstored: dict[str, bytes] = {}
        while True:  # again if examples were added meanwhile, by a replica with another model
            snapshot = await self._stored(partial(self._store.snapshot, name, *self._encoder.fingerprints))
            snapshot.embeddings.update(unstored)
            if not with_interactions:
                snapshot = snapshot._replace(prompt_set=snapshot.prompt_set.model_copy(update={"interactions": []}))
            missing = [mark for mark in marks(snapshot.prompt_set) if mark.id not in snapshot.embeddings]
            if not missing:
                return snapshot
            for sha256, drawn in by_image(missing).items():
                data = await self._stored(partial(self._store.image, name, sha256))
                if data is None:
                    await self._check_changed(name, snapshot)
                    break
                encoded = await self._worker.run(partial(self._encoder.encode_again, data, drawn))
                for fingerprint, embeddings in encoded.items():
                    try:
                        await self._stored(partial(self._store.put_embeddings, name, fingerprint, embeddings))
                    except StoreFull, StoreReadOnly:  # they can be made again, so the set stays usable
                        unstored |= embeddings

    async def _stored[T](self, call: Callable[[], T]) -> T:
        with self._store_calls.hold():
            return await asyncio.wrap_future(self._store_threads.submit(call))

    def _image_in_use(self, name: str, sha256: str) -> bytes:
        if (data := self._store.image(name, sha256)) is None:
            raise Overloaded(f"prompt set {quoted(name)} changed while it was being read; try again")
        return data


def _with_taught(loaded: LoadedSet, snapshot: Snapshot) -> LoadedSet:
    held = snapshot.prompt_set
    taught = Taught(held.interactions, vectors_of(held.interactions, snapshot.embeddings), held.thresholds)
    labels = sorted(held.thresholds.keys() & map(taught_label, held.interactions))
    return loaded._replace(taught=taught, taught_thresholds={label: held.thresholds[label] for label in labels})


def _assemble(snapshot: Snapshot) -> LoadedSet:
    held = snapshot.prompt_set
    classes = classes_of(held, snapshot.embeddings)
    thresholds = {label: held.thresholds[label] for label in classes.labels if label in held.thresholds}
    return LoadedSet(held.version, SetKnowledge(classes, thresholds), NOTHING_TAUGHT)
