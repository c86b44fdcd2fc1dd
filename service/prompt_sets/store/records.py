"""What a store holds of a prompt set, and the limits on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from lookalike.quoting import quoted
from lookalike.service.schema.errors import AlreadyExists, InvalidRequest, NotFound
from lookalike.service.schema.messages import (
    MAX_LABELS_PER_SET,
    PromptSet,
    PromptSetSummary,
    StoredExample,
    StoredInteraction,
    check_distinct_labels,
)
from lookalike.service.settings import MIB

MAX_SETS = 100_000
MAX_EXAMPLES_PER_SET = 50_000
MAX_INTERACTIONS_PER_SET = 10_000
MAX_IMAGE_BYTES_PER_SET = 1024 * MIB

Mark = StoredExample | StoredInteraction
"""Anything that is drawn on a set's image. It has an id, and an embedding for each model."""


class NewImage(NamedTuple):
    """A source image with what is drawn on it. It is kept so that another model can encode that again."""

    data: bytes
    sha256: str
    examples: list[StoredExample]
    interactions: list[StoredInteraction]
    embeddings: dict[str, dict[str, bytes]]
    """By a model's fingerprint, and then by id."""


class Change(NamedTuple):
    images: Sequence[NewImage]
    replace: bool
    """Create the set or replace all that it holds. Otherwise, add to one that exists."""
    create_only: bool = False
    thresholds: Mapping[str, float] = {}
    """Of a set that is created or replaced."""


class Snapshot(NamedTuple):
    """One version of a set, read in one step."""

    prompt_set: PromptSet
    revision: str
    """Unlike the version, this never repeats when a set is deleted and made again."""
    embeddings: dict[str, bytes]
    """By id, for the models that were asked about."""


class Store(Protocol):
    """Each call is atomic, may block, and may come from any thread. A write returns only once it is stored."""

    def check(self) -> None:
        """Raises `StoreUnavailable` if the store cannot be reached."""

    def write(self, name: str, change: Change) -> PromptSet: ...

    def put_thresholds(self, name: str, thresholds: Mapping[str, float]) -> PromptSet: ...

    def read(self, name: str) -> PromptSet: ...

    def summaries(self) -> list[PromptSetSummary]:
        """By name."""

    def delete(self, name: str) -> None: ...

    def delete_example(self, name: str, example_id: str) -> PromptSet:
        """Or an interaction. An image goes with the last of either, and a threshold with its last positive example."""

    def revision(self, name: str) -> str: ...

    def snapshot(self, name: str, *fingerprints: str) -> Snapshot: ...

    def image(self, name: str, sha256: str) -> bytes | None:
        """None if it has been deleted."""

    def put_embeddings(self, name: str, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
        """Skips any example that was deleted while it was being encoded."""


def marks(prompt_set: PromptSet) -> list[Mark]:
    return [*prompt_set.examples, *prompt_set.interactions]


def by_image[M: Mark](marks: Iterable[M]) -> dict[str, list[M]]:
    groups = defaultdict(list)
    for mark in marks:
        groups[mark.image_sha256].append(mark)
    return groups


def thresholds_in_use(prompt_set: PromptSet) -> dict[str, float]:
    """Those whose class has a positive example, in order of label."""
    labels = {example.label for example in prompt_set.examples if not example.negative}
    return {label: prompt_set.thresholds[label] for label in sorted(labels & prompt_set.thresholds.keys())}


def already_exists(name: str) -> AlreadyExists:
    return AlreadyExists(f"there is already a prompt set named {quoted(name)}")


def no_such_set(name: str) -> NotFound:
    return NotFound(f"there is no prompt set named {quoted(name)}")


def no_such_example(name: str, example_id: str) -> NotFound:
    return NotFound(f"prompt set {quoted(name)} has no example with id {quoted(example_id)}")


def check_set(prompt_set: PromptSet, image_bytes: int) -> None:
    name, labels = quoted(prompt_set.name), {example.label for example in prompt_set.examples}
    check_distinct_labels(sorted(labels))
    for noun, count, limit in (
        ("examples", len(prompt_set.examples), MAX_EXAMPLES_PER_SET),
        ("interactions", len(prompt_set.interactions), MAX_INTERACTIONS_PER_SET),
        ("labels", len(labels), MAX_LABELS_PER_SET),
        ("bytes of images", image_bytes, MAX_IMAGE_BYTES_PER_SET),
    ):
        if count > limit:
            raise InvalidRequest(f"prompt set {name} would hold {count:,} {noun}; the limit is {limit:,}")
    if strays := prompt_set.thresholds.keys() - thresholds_in_use(prompt_set).keys():
        raise InvalidRequest(f"thresholds: prompt set {name} has no positive example labelled {quoted(min(strays))}")


def check_room_for_a_set(stored_sets: int) -> None:
    if stored_sets >= MAX_SETS:
        raise InvalidRequest(f"the store already holds {stored_sets:,} prompt sets; the limit is {MAX_SETS:,}")
