"""Do corrections help? A simulated user boxes one object on a photo, and then puts right five mistakes, one by one.

The object is the first of the photo's commonest class, on the first photos that hold five or more of it. Each
correction is of the commoner kind of mistake: a negative on the surest false box, or an example on the largest miss.
Prints a Markdown table, with mistakes per 100 objects.
"""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from simulated_user import Mistakes, arguments, print_row

from lookalike import Client
from lookalike.datasets.sources import read_labels
from lookalike.models.overlap import iou
from lookalike.training.evaluation.served import boxes_of, in_file_pixels, scratch_client

FEWEST_OBJECTS, ROUNDS = 5, 5
SAME_BOX_IOU = 0.8


class Sitting(NamedTuple):
    mistakes: list[int]
    """Before any correction, and after each."""
    ignored: int
    """Corrections whose own mistake was still there."""


def correct(client: Client, photo: Path, true_M4: np.ndarray) -> Sitting:
    examples: list[Any] = [{"box": true_M4[0].tolist()}]
    mistakes = Mistakes.of(client.detect(photo, examples=examples).detections, true_M4)
    counts, ignored = [mistakes.count], 0
    for _ in range(ROUNDS):
        marked = [example["box"] for example in examples]
        false, missed = ([box for box in boxes_N4.tolist() if box not in marked] for boxes_N4 in mistakes)
        if not false and not missed:
            break
        negative = len(false) > len(missed)
        box = (false if negative else missed)[0]
        examples.append({"box": box, "negative": negative, "scope": "similar"})
        mistakes = Mistakes.of(client.detect(photo, examples=examples).detections, true_M4)
        counts.append(mistakes.count)
        left_N4 = mistakes.false_N4 if negative else mistakes.missed_M4
        ignored += bool((iou(np.array([box]), left_N4) > SAME_BOX_IOU).any())
    return Sitting(counts, ignored)


def figures(client: Client, labels: Path, photos: int) -> list[float] | None:
    images = read_labels(labels, "test", decode=False).images
    images = [image for image in images if max(Counter(image.labels).values(), default=0) >= FEWEST_OBJECTS]
    if not (images := in_file_pixels(images[:photos])):
        return None
    truths = [boxes_of(image, Counter(image.labels).most_common(1)[0][0]) for image in images]
    sittings = [correct(client, image.path, true_M4) for image, true_M4 in zip(images, truths, strict=True)]
    mistakes_PR = np.array([np.pad(counts, (0, ROUNDS + 1 - len(counts)), "edge") for counts, _ in sittings])
    objects, corrections = sum(map(len, truths)), max(sum(len(counts) - 1 for counts, _ in sittings), 1)
    by_hand = np.maximum(mistakes_PR[:, 0] - ROUNDS, 0).sum()
    harmful, ignored = (np.diff(mistakes_PR) > 0).sum(), sum(each.ignored for each in sittings)
    return [
        *(100 * count / objects for count in (*mistakes_PR.sum(0), by_hand)),
        *(100 * count / corrections for count in (harmful, ignored)),
    ]


def main() -> None:
    given, rows = arguments(__doc__, photos=20), []
    columns = ["Before", *map(str, range(1, ROUNDS + 1)), "Five fixed by hand", "Harmful, %", "Ignored, %"]
    print_row("Set", columns, header=True)
    with scratch_client(given.server) as client:
        for labels in given.labels:
            if row := figures(client, labels, given.photos):
                print_row(labels.name, row)
                rows.append(row)
    if len(rows) > 1:
        print_row("mean", np.mean(rows, 0))


if __name__ == "__main__":
    main()
