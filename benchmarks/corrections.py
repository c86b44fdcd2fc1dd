"""Do corrections help? A simulated user boxes one object on a photo, and then puts right five mistakes, one by one.

The object is the first of the photo's commonest class, on the first photos that hold five or more of it. Each
correction is of the commoner kind of mistake: a negative on the surest false box, or an example on the largest miss.
Prints a Markdown table, with mistakes per 100 objects.

A second table has the harm that one correction can do, on the first `--first-photos` of those photos. The class is
asked for by that object, or by its name. Up to three false boxes, drawn at random, each get a negative, and up to two
that lie on objects of another class get its label. One negative with the name is also stored, for the next photo.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from simulated_user import Mistakes, arguments, print_row

from lookalike import Client
from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.sources import read_labels
from lookalike.models.overlap import iou
from lookalike.service.schema.messages import Detection
from lookalike.training.evaluation.matching import match
from lookalike.training.evaluation.served import boxes_of, in_file_pixels, scratch_client, scratch_set

FEWEST_OBJECTS, ROUNDS = 5, 5
NEGATIVES, RELABELS = 3, 2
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


def commonest(image: LabelledImage) -> str:
    return Counter(image.labels).most_common(1)[0][0]


def figures(client: Client, images: Sequence[LabelledImage]) -> list[float]:
    truths = [boxes_of(image, commonest(image)) for image in images]
    sittings = [correct(client, image.path, true_M4) for image, true_M4 in zip(images, truths, strict=True)]
    mistakes_PR = np.array([np.pad(counts, (0, ROUNDS + 1 - len(counts)), "edge") for counts, _ in sittings])
    objects, corrections = sum(map(len, truths)), max(sum(len(counts) - 1 for counts, _ in sittings), 1)
    by_hand = np.maximum(mistakes_PR[:, 0] - ROUNDS, 0).sum()
    harmful, ignored = (np.diff(mistakes_PR) > 0).sum(), sum(each.ignored for each in sittings)
    return [
        *(100 * count / objects for count in (*mistakes_PR.sum(0), by_hand)),
        *(100 * count / corrections for count in (harmful, ignored)),
    ]


def harm(image: LabelledImage, before: Sequence[Detection], after: Sequence[Detection]) -> tuple[int, int]:
    """The mistakes that were added, on balance, and the objects that are no longer found."""
    added = lost = 0
    for label in {commonest(image), *(each.label for each in after)}:
        true_M4 = boxes_of(image, label)
        then, now = (Mistakes.of([x for x in found if x.label == label], true_M4) for found in (before, after))
        added += now.count - then.count
        lost += len({*map(tuple, now.missed_M4)} - {*map(tuple, then.missed_M4)})
    return added, lost


def first_corrections(client: Client, images: Sequence[LabelledImage]) -> Iterator[tuple[str, tuple[int, int]]]:
    """The kind of each, and its `harm`."""
    rng, stored = np.random.default_rng(0), dict[str, Any]()
    for image in images:
        true_M4 = boxes_of(image, label := commonest(image))
        others = np.flatnonzero(np.array(image.labels) != label)
        drawn: Any = {"label": label, "box": true_M4[0].tolist()}
        for asked, classes, examples in (("an example", [], [drawn]), ("a name", [label], [])):
            before = client.detect(image.path, classes=classes, examples=examples).detections
            false_N4 = rng.permutation(Mistakes.of(before, true_M4).false_N4)
            marks: list[Any] = [{"label": label, "box": box, "negative": True} for box in false_N4[:NEGATIVES].tolist()]
            marks += [
                {"label": image.labels[others[other]], "box": box, "scope": "similar"}
                for box, other in zip(false_N4.tolist(), match(false_N4, image.boxes_M4[others]), strict=True)
                if other >= 0
            ][:RELABELS]
            for mark in marks:
                after = client.detect(image.path, classes=classes, examples=[*examples, mark]).detections
                kind = "negative" if "negative" in mark else "new label"
                yield f"{kind}, with {asked}", harm(image, before, after)
        if label in stored:
            with scratch_set(client, [stored.pop(label)]) as name:
                after = client.detect(image.path, classes=[label], prompt_set=name).detections
            yield "stored negative, with a name", harm(image, before, after)
        if marks:
            stored[label] = {"image": image.path, "examples": marks[:1]}


def print_harms(harms: dict[str, list[tuple[int, int]]]) -> None:
    columns = ["Tried", "Mistakes added, mean", "Harmful, %", "Worst tenth: mistakes added", "right boxes lost"]
    print_row("One correction", columns, header=True)
    for kind, each in sorted(harms.items()):
        added_C, worst_2 = np.array(each)[:, 0], np.sort(each, 0)[len(each) * 9 // 10 :].mean(0)
        print_row(kind, [str(len(each)), added_C.mean(), 100 * (added_C > 0).mean(), *worst_2])


def main() -> None:
    given, rows, harms = arguments(__doc__, photos=20, first_photos=6), [], defaultdict(list)
    columns = ["Before", *map(str, range(1, ROUNDS + 1)), "Five fixed by hand", "Harmful, %", "Ignored, %"]
    print_row("Set", columns, header=True)
    with scratch_client(given.server) as client:
        for labels in given.labels:
            images = read_labels(labels, "test", decode=False).images
            images = [image for image in images if max(Counter(image.labels).values(), default=0) >= FEWEST_OBJECTS]
            if images := in_file_pixels(images[: given.photos]):
                rows.append(figures(client, images))
                print_row(labels.name, rows[-1])
            for kind, done in first_corrections(client, images[: given.first_photos]):
                harms[kind].append(done)
    if len(rows) > 1:
        print_row("mean", np.mean(rows, 0))
    print()
    print_harms(harms)


if __name__ == "__main__":
    main()
