"""What a store holds of a prompt set, and the limits on it."""

from collections.abc import Collection
from typing import NamedTuple

from lookalike.service.errors import InvalidRequest, NotFound, quoted
from lookalike.service.messages import PromptSet, StoredExample

MAX_SETS = 100_000
MAX_EXAMPLES_PER_SET = 50_000
MAX_LABELS_PER_SET = 5_000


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
    images: dict[str, bytes]
    """By SHA-256: the source images of those examples that have no embedding."""


def no_such_set(name: str) -> NotFound:
    return NotFound(f"there is no prompt set named {quoted(name)}")


def no_such_example(name: str, example_id: str) -> NotFound:
    return NotFound(f"prompt set {quoted(name)} has no example with id {quoted(example_id)}")


def check_set_size(name: str, examples: Collection[StoredExample]) -> None:
    labels = {example.label for example in examples}
    for noun, count, limit in (
        ("examples", len(examples), MAX_EXAMPLES_PER_SET),
        ("labels", len(labels), MAX_LABELS_PER_SET),
    ):
        if count > limit:
            raise InvalidRequest(f"prompt set {quoted(name)} would hold {count:,} {noun}; the limit is {limit:,}")


def check_room_for_a_set(stored_sets: int) -> None:
    if stored_sets >= MAX_SETS:
        raise InvalidRequest(f"the store already holds {stored_sets:,} prompt sets; the limit is {MAX_SETS:,}")
