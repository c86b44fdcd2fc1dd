"""What a store holds of a prompt set, and what it must do."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from pydantic import BaseModel

from lookalike.quoting import quoted
from lookalike.service.schema.errors import NotFound
from lookalike.service.schema.messages import (
    CompleteImage,
    PromptSet,
    PromptSetSummary,
    StoredExample,
    StoredInteraction,
)

Mark = StoredExample | StoredInteraction | CompleteImage
"""Anything that is said of a set's image. It has an id, and an embedding for each model."""

MARK_LISTS: dict[type[Mark], str] = {
    StoredExample: "examples",
    StoredInteraction: "interactions",
    CompleteImage: "complete_images",
}
"""The field of a `PromptSet` that holds each kind."""


class NewImage(NamedTuple):
    """A source image with its marks. It is kept so that another model can encode them again."""

    data: bytes
    sha256: str
    marks: Sequence[Mark]
    embeddings: dict[str, dict[str, bytes]]
    """By a model's fingerprint, and then by id."""


class Head(BaseModel):
    """A set without its images and embeddings."""

    prompt_set: PromptSet
    image_bytes: dict[str, int] = {}
    """The size of each image, by its SHA-256."""


class Change(NamedTuple):
    """What one write asks for. A mark or a class that the set already has is not added again."""

    images: Sequence[NewImage] = ()
    replace: bool = False
    """Create the set or replace all that it holds. Otherwise, change one that exists."""
    classes: Sequence[str] = ()
    remove_classes: Sequence[str] = ()
    thresholds: Mapping[str, float | None] = {}
    """None takes a class's threshold away."""
    clear_thresholds: bool = False
    remove: str | None = None
    """The id of a mark. An image goes with its last mark, and a threshold with its class."""
    same_box_iou: float | None = None
    """If given, a new example takes the place of those that said something else of a box that it overlaps by more."""
    create_only: bool = False
    if_version: int | None = None

    @property
    def is_addition(self) -> bool:
        """To a set in use. The parts of a draft are said at one time, so none overrules another."""
        return self.same_box_iou is not None


class Snapshot(NamedTuple):
    """One version of a set, read in one step."""

    prompt_set: PromptSet
    revision: str
    """Unlike the version, this is not shared with another set, nor repeated after a backup is restored."""
    embeddings: dict[str, bytes]
    """By id, for the models that were asked about."""


class Store(Protocol):
    """Each call is atomic, may block, and may come from any thread. A write returns only once it is stored.

    A draft is a set that nobody sees until it is committed, and that expires if it is left alone.
    """

    def check(self) -> None:
        """Raises `StoreUnavailable` if the store cannot be reached."""

    def write(self, name: str, change: Change) -> PromptSet: ...

    def read(self, name: str) -> PromptSet: ...

    def summaries(self) -> list[PromptSetSummary]:
        """By name."""

    def delete(self, name: str) -> None:
        """A later set of this name goes on from its version."""

    def revision(self, name: str) -> str: ...

    def snapshot(self, name: str, *fingerprints: str) -> Snapshot: ...

    def image(self, name: str, sha256: str) -> bytes | None:
        """None if it has been deleted."""

    def put_embeddings(self, name: str, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
        """Skips any mark that was deleted while it was being encoded."""

    def create_draft(self, name: str) -> str:
        """Returns its id."""

    def write_draft(self, name: str, draft_id: str, change: Change) -> PromptSet:
        """Also puts off its expiry."""

    def commit_draft(self, name: str, draft_id: str, change: Change) -> PromptSet:
        """The draft, with this last change, becomes the set. The change's conditions are on the old set."""

    def delete_draft(self, name: str, draft_id: str) -> None: ...


def marks(prompt_set: PromptSet) -> list[Mark]:
    return [mark for field in MARK_LISTS.values() for mark in getattr(prompt_set, field)]


def content(mark: Mark) -> str:
    """Equal for marks that say the same."""
    return mark.model_dump_json(exclude={"id"})


def by_image[M: Mark](marks: Iterable[M]) -> dict[str, list[M]]:
    groups = defaultdict(list)
    for mark in marks:
        groups[mark.image_sha256].append(mark)
    return groups


def no_such_set(name: str) -> NotFound:
    return NotFound(f"there is no prompt set named {quoted(name)}")


def no_such_draft(name: str, draft_id: str) -> NotFound:
    return NotFound(f"{quoted(name)} has no draft {quoted(draft_id)}: it was committed or deleted, or has expired")
