"""The stored examples that a change overrules."""

from itertools import compress

from lookalike.quoting import quoted
from lookalike.service.prompt_sets.store.records import Change, by_image
from lookalike.service.schema.messages import PromptSet, StoredExample
from lookalike.service.schema.overruling import Columns, overruled


def overruled_examples(held: PromptSet, change: Change) -> dict[str, str]:
    """By id, a warning for each example that goes. One that the change says again, in any scope, stays."""
    if change.same_box_iou is None:
        return {}
    given = [[mark for mark in image.marks if isinstance(mark, StoredExample)] for image in change.images]
    said = [example for examples in given for example in examples]
    classes = held.labels.union(each.label for each in said if not each.negative)
    repeated, stored, warnings = set(map(_gist, said)), by_image(held.examples), {}
    for index, (image, new) in enumerate(zip(change.images, given, strict=True)):
        old = [each for each in stored.get(image.sha256, []) if _gist(each) not in repeated]
        for gone in compress(old, overruled(Columns.of(old), Columns.of(new), classes, change.same_box_iou)):
            kind, box = "negative" if gone.negative else "example", [round(each) for each in gone.box]
            warnings[gone.id] = (
                f"images[{index}]: the stored {kind} {quoted(gone.label)} at {box} was removed, "
                "since its box has been marked anew"
            )
    return warnings


def _gist(example: StoredExample) -> tuple[object, ...]:
    return example.image_sha256, example.negative, example.label, *example.box
