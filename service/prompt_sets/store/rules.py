"""What a change does to a set, and the limits on it. A store only reads a head, asks here, and saves the plan."""

from collections.abc import Callable
from typing import NamedTuple

from lookalike.quoting import quoted
from lookalike.service.prompt_sets.store import completeness
from lookalike.service.prompt_sets.store.overruling import overruled_examples
from lookalike.service.prompt_sets.store.records import MARK_LISTS, Change, Head, Mark, content, marks, no_such_set
from lookalike.service.schema.doings import taught_label
from lookalike.service.schema.errors import AlreadyExists, InvalidRequest, NotFound, Overloaded, VersionMismatch
from lookalike.service.schema.messages import (
    MAX_COMPLETE_IMAGES_PER_SET,
    MAX_EXAMPLES_PER_SET,
    MAX_INTERACTIONS_PER_SET,
    MAX_LABELS_PER_SET,
    CompleteImage,
    PromptSet,
    StoredExample,
    check_distinct_labels,
)
from lookalike.service.schema.new_labels import check_new_labels
from lookalike.service.settings import MIB

MAX_SETS = 100_000
MAX_IMAGE_BYTES_PER_SET = 1024 * MIB
MAX_DRAFTS, DRAFT_LIFETIME_S = 32, 3600
MAX_DELETED_NAMES = 100_000
"""Whose last versions are kept. Past that, the highest of them stands for every name."""


class Plan(NamedTuple):
    """What to save. `head` has the new version, or the old one if nothing changes."""

    head: Head
    changes: bool
    new_marks: list[Mark]
    new_images: dict[str, bytes]
    new_embeddings: dict[str, dict[str, bytes]]
    """By fingerprint, and then by id."""
    unused_images: set[str]
    removed_ids: set[str]
    warnings: list[str]

    @property
    def reply(self) -> PromptSet:
        return self.head.prompt_set.model_copy(update={"warnings": self.warnings})


def empty(name: str, version: int = 0) -> Head:
    return Head(prompt_set=PromptSet(name=name, version=version, examples=[]))


def check_conditions(name: str, version: int | None, change: Change) -> None:
    """`version` is that of the set as it stands, if there is one."""
    if version is None and (change.if_version is not None or not change.replace):
        raise no_such_set(name)
    if version is not None and change.create_only:
        raise AlreadyExists(f"there is already a prompt set named {quoted(name)}")
    if change.if_version not in (None, version):
        raise VersionMismatch(f"prompt set {quoted(name)} is at version {version}, not {change.if_version}")


def version_before(name: str, version: int | None, change: Change, new_name: Callable[[], tuple[int, int]]) -> int:
    """The version that a write follows. `new_name` gives the number of sets, and the last version of this name."""
    check_conditions(name, version, change)
    if version is not None:
        return version
    sets, last_version = new_name()
    if sets >= MAX_SETS:
        raise InvalidRequest(f"the store already holds {sets:,} prompt sets; the limit is {MAX_SETS:,}")
    return last_version


def check_room_for_a_draft(drafts: int) -> None:
    if drafts >= MAX_DRAFTS:
        raise Overloaded(
            f"{drafts} drafts of prompt sets are open; the limit is {MAX_DRAFTS}. "
            f"One that is left alone expires after {DRAFT_LIFETIME_S:,} s"
        )


def plan(before: Head, change: Change) -> Plan:
    """`before` is empty if the set is replaced, or is the draft that replaces it."""
    old = before.prompt_set
    overruled = overruled_examples(old, change)
    removed = {mark.id for mark in marks(old) if mark.id == change.remove or mark.id in overruled}
    if change.remove is not None and change.remove not in removed:
        raise NotFound(f"prompt set {quoted(old.name)} has no example with id {quoted(change.remove)}")
    kept = [mark for mark in marks(old) if mark.id not in removed]
    added = _not_yet_held(kept, change)
    lists = {field: [mark for mark in (*kept, *added) if type(mark) is kind] for kind, field in MARK_LISTS.items()}
    unwanted = set(change.remove_classes)
    classes = [name for name in dict.fromkeys([*old.classes, *change.classes]) if name not in unwanted]
    new = old.model_copy(update={**lists, "classes": classes})
    new.thresholds = _thresholds(new, change)

    used = {mark.image_sha256 for mark in marks(new)}
    images = {image.sha256: image.data for image in change.images if image.sha256 not in before.image_bytes}
    sizes = before.image_bytes | {sha256: len(data) for sha256, data in images.items()}
    head = Head(prompt_set=new, image_bytes={sha256: size for sha256, size in sizes.items() if sha256 in used})
    if change.remove is None:
        _check_limits(head)
    if change.is_addition:
        check_new_labels([mark for mark in added if isinstance(mark, StoredExample)], change.classes, old.labels)
    changes = change.replace or new != old
    new.version += changes

    ids, embeddings = {mark.id for mark in added}, dict[str, dict[str, bytes]]()
    for image in change.images:
        for fingerprint, blobs in image.embeddings.items():
            embeddings.setdefault(fingerprint, {}).update({each: blobs[each] for each in blobs.keys() & ids})
    warnings = [*completeness.warnings(old, new, change), *overruled.values()]
    return Plan(head, changes, added, images, embeddings, sizes.keys() - used, removed, warnings)


def _not_yet_held(held: list[Mark], change: Change) -> list[Mark]:
    """So that a write can be repeated. Twins within one write are kept, as an export of an older set may have them."""
    touched = {image.sha256 for image in change.images}
    known, added = {content(mark) for mark in held if mark.image_sha256 in touched}, []
    for mark in (mark for image in change.images for mark in image.marks):
        if content(mark) not in known:
            added.append(mark)
        if isinstance(mark, CompleteImage):
            known.add(content(mark))
    return added


def _thresholds(prompt_set: PromptSet, change: Change) -> dict[str, float]:
    labels = prompt_set.labels
    labels.update(map(taught_label, prompt_set.interactions))
    if strays := {label for label, score in change.thresholds.items() if score is not None} - labels:
        raise InvalidRequest(
            f"prompt set {quoted(prompt_set.name)} has no positive example labelled {quoted(min(strays))}, "
            "and no such class name or interaction",
            field="thresholds",
        )
    wanted = {**({} if change.clear_thresholds else prompt_set.thresholds), **change.thresholds}
    return {label: score for label in sorted(labels & wanted.keys()) if (score := wanted[label]) is not None}


def _check_limits(head: Head) -> None:
    prompt_set = head.prompt_set
    labels = {example.label for example in prompt_set.examples}.union(prompt_set.classes)
    check_distinct_labels(sorted(labels))
    for noun, count, limit in (
        ("examples", len(prompt_set.examples), MAX_EXAMPLES_PER_SET),
        ("interactions", len(prompt_set.interactions), MAX_INTERACTIONS_PER_SET),
        ("complete images", len(prompt_set.complete_images), MAX_COMPLETE_IMAGES_PER_SET),
        ("labels", len(labels), MAX_LABELS_PER_SET),
        ("bytes of images", sum(head.image_bytes.values()), MAX_IMAGE_BYTES_PER_SET),
    ):
        if count > limit:
            name = quoted(prompt_set.name)
            raise InvalidRequest(f"prompt set {name} would hold {count:,} {noun}; the limit is {limit:,}")
