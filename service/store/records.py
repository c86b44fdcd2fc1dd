"""What a store holds of a prompt set, and the limits on it."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from lookalike.service.errors import InvalidRequest, NotFound, quoted
from lookalike.service.messages import PromptSet, PromptSetSummary, StoredExample, check_distinct_labels
from lookalike.service.settings import MIB

MAX_SETS = 100_000
MAX_EXAMPLES_PER_SET = 50_000
MAX_LABELS_PER_SET = 5_000
MAX_IMAGE_BYTES_PER_SET = 1024 * MIB


class NewImage(NamedTuple):
    """A source image with its examples. It is kept so that another model can encode them again."""

    data: bytes
    examples: list[StoredExample]
    embeddings: list[bytes]


class Snapshot(NamedTuple):
    """One version of a set, read in one step."""

    prompt_set: PromptSet
    revision: str
    """Unlike the version, this never repeats when a set is deleted and made again."""
    embeddings: dict[str, bytes]
    """By example id, for the model that was asked about."""


class Store(Protocol):
    """Each call is atomic, may block, and may come from any thread. A write returns only once it is stored."""

    def check(self) -> None:
        """Raises `StoreUnavailable` if the store cannot be reached."""

    def write(self, name: str, images: Sequence[NewImage], fingerprint: str, *, replace: bool) -> PromptSet:
        """Create or replace a set, or else add to one that exists."""

    def read(self, name: str) -> PromptSet: ...

    def summaries(self) -> list[PromptSetSummary]:
        """By name."""

    def delete(self, name: str) -> None: ...

    def delete_example(self, name: str, example_id: str) -> PromptSet:
        """An image goes with its last example."""

    def revision(self, name: str) -> str: ...

    def snapshot(self, name: str, fingerprint: str) -> Snapshot: ...

    def image(self, name: str, sha256: str) -> bytes | None:
        """None if it has been deleted."""

    def put_embeddings(self, name: str, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
        """Skips any example that was deleted while it was being encoded."""


def no_such_set(name: str) -> NotFound:
    return NotFound(f"there is no prompt set named {quoted(name)}")


def no_such_example(name: str, example_id: str) -> NotFound:
    return NotFound(f"prompt set {quoted(name)} has no example with id {quoted(example_id)}")


def check_set(name: str, examples: Collection[StoredExample], image_bytes: int) -> None:
    labels = {example.label for example in examples}
    check_distinct_labels(sorted(labels))
    for noun, count, limit in (
        ("examples", len(examples), MAX_EXAMPLES_PER_SET),
        ("labels", len(labels), MAX_LABELS_PER_SET),
        ("bytes of images", image_bytes, MAX_IMAGE_BYTES_PER_SET),
    ):
        if count > limit:
            raise InvalidRequest(f"prompt set {quoted(name)} would hold {count:,} {noun}; the limit is {limit:,}")


def check_room_for_a_set(stored_sets: int) -> None:
    if stored_sets >= MAX_SETS:
        raise InvalidRequest(f"the store already holds {stored_sets:,} prompt sets; the limit is {MAX_SETS:,}")
