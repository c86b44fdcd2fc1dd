"""Warnings for changes that may leave an object with no box on a complete image, where it counts as background."""

from lookalike.quoting import quoted
from lookalike.service.prompt_sets.store.records import Change
from lookalike.service.schema.messages import CompleteImage, PromptSet, StoredExample


def warnings(before: PromptSet, after: PromptSet, change: Change) -> list[str]:
    if change.remove is not None:
        return _about_deletion(before, change.remove)
    return (_about_new_classes(before, after, change) or _about_kept(before, change)) if change.is_addition else []


def _about_new_classes(before: PromptSet, after: PromptSet, change: Change) -> list[str]:
    marked_again = {image.sha256 for image in change.images if CompleteImage in map(type, image.marks)}
    new = sorted(after.labels - before.labels)
    count = len({each.image_sha256 for each in before.complete_images}.difference(marked_again))
    if not (new and count):
        return []
    images = "1 image that was" if count == 1 else f"{count:,} images that were"
    return [
        f"{images} marked as complete before the set had {quoted(new[0] if len(new) == 1 else new)} "
        "will count any such object as background: box those that are there, or take the mark away"
    ]


def _about_kept(before: PromptSet, change: Change) -> list[str]:
    """`complete` is false by default, so that cannot take the mark away."""
    complete = {each.image_sha256 for each in before.complete_images}
    return [
        f"images[{index}]: it is still marked as complete, so only its examples are found there. "
        "If it has other objects, take the mark away: delete its id in the set's `complete_images`"
        for index, image in enumerate(change.images)
        if image.sha256 in complete
        and CompleteImage not in map(type, image.marks)
        and any(isinstance(mark, StoredExample) and not mark.negative for mark in image.marks)
    ]


def _about_deletion(before: PromptSet, example_id: str) -> list[str]:
    complete = {each.image_sha256 for each in before.complete_images}
    return [
        f"its image is marked as complete, so this {quoted(each.label)} now counts as background: "
        "if it is a true object, box it again or take the mark away"
        for each in before.examples
        if each.id == example_id and not each.negative and each.image_sha256 in complete
    ]
