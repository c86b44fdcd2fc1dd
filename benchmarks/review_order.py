"""Does the order of `review.csv` beat a random one? A simulated user reviews a few photos, in either order.

A set starts with the first box of each class, and ranks a pool of photos. The first few are reviewed, with their true
boxes, and the updated set labels other photos. Prints a Markdown table of the boxes to fix there, per 100 objects.
"""

from pathlib import Path

import numpy as np
from pre_labelling import corrections_needed
from simulated_user import arguments, print_row

from lookalike import Client
from lookalike.client.inputs import ExampleImageFields
from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.sources import read_labels
from lookalike.labelling.ranking import doubt
from lookalike.labelling.set_from_review import reviewed_images
from lookalike.training.evaluation.served import examples_on, in_file_pixels, scratch_client, scratch_set


def first_examples(images: list[LabelledImage]) -> list[ExampleImageFields]:
    """The first box of each class."""
    seen, chosen = set[str](), list[ExampleImageFields]()
    for image in images:
        if new := [label for label in image.classes if label not in seen]:
            chosen.append({"image": image.path, "examples": examples_on(image, new, 1)})
            seen.update(new)
    return chosen


def compare(client: Client, labels: Path, pool: int, reviews: int, photos: int, orders: int) -> list[float]:
    labelled, random = read_labels(labels, "test", decode=False), np.random.default_rng(0)
    images = in_file_pixels([labelled.images[index] for index in random.permutation(len(labelled.images))])
    scored, waiting = images[:photos], images[photos:][:pool]
    start = first_examples(waiting)

    def after(chosen: list[LabelledImage], *, negatives: bool = True) -> float:
        with scratch_set(client, start) as name:
            taught = reviewed_images(client, name, labelled, chosen) if chosen else []
            for image in taught:
                image["examples"] = [each for each in image["examples"] if negatives or not each.negative]
            if taught:
                client.add_examples(name, taught)
            fixes = sum(corrections_needed(client, name, image) for image in scored)
        return 100 * fixes / sum(len(image.labels) for image in scored)

    with scratch_set(client, start) as name:
        ranked = sorted(waiting, key=lambda image: -doubt(client.detect(image.path, prompt_set=name)))[:reviews]
    drawn = [[waiting[index] for index in random.permutation(len(waiting))[:reviews]] for _ in range(orders)]
    return [after([]), float(np.mean([after(each) for each in drawn])), after(ranked), after(ranked, negatives=False)]


def main() -> None:
    given, rows = arguments(__doc__, pool=30, reviews=5, photos=20, orders=2), []
    print_row("Set", ["Before", "Random", "Ranked", "Ranked, no negatives"], header=True)
    with scratch_client(given.server) as client:
        for labels in given.labels:
            rows.append(compare(client, labels, given.pool, given.reviews, given.photos, given.orders))
            print_row(labels.name, rows[-1])
    print_row("mean", np.mean(rows, 0))


if __name__ == "__main__":
    main()
