"""The latest word on a box stands, so that a stored mistake is put right by marking its box again."""

from collections.abc import Collection

import numpy as np

from lookalike.models.overlap import overlapping
from lookalike.quoting import quoted
from lookalike.service.prompt_sets.store.records import Change, by_image, content
from lookalike.service.schema.messages import PromptSet, StoredExample


def overruled_examples(held: PromptSet, change: Change) -> dict[str, str]:
    """By id, a warning for each example that goes. One that the change says again stays."""
    if change.same_box_iou is None:
        return {}
    given = [[mark for mark in image.marks if isinstance(mark, StoredExample)] for image in change.images]
    said = [example for examples in given for example in examples]
    classes = {each.label for each in (*held.examples, *said) if not each.negative}.union(held.classes)
    repeated, stored, warnings = set(map(content, said)), by_image(held.examples), {}
    for index, (image, new) in enumerate(zip(change.images, given, strict=True)):
        old = [each for each in stored.get(image.sha256, []) if content(each) not in repeated]
        if not (old and new):
            continue
        old_N4, new_M4 = (np.array([each.box for each in examples], float) for examples in (old, new))
        for row, column in zip(*overlapping(old_N4, new_M4, change.same_box_iou), strict=True):
            if _disagree(gone := old[row], new[column], classes):
                kind, box = "negative" if gone.negative else "example", [round(each) for each in gone.box]
                warnings[gone.id] = (
                    f"images[{index}]: the stored {kind} {quoted(gone.label)} at {box} was removed, "
                    "since its box has been marked anew"
                )
    return warnings


def _disagree(old: StoredExample, new: StoredExample, classes: Collection[str]) -> bool:
    if old.negative == new.negative:  # one box may be given in several scopes, and ruled out for several classes
        return not old.negative and (old.label, old.box) != (new.label, new.box)
    return old.label == new.label or (old if old.negative else new).label not in classes
