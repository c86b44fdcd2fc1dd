"""Does pre-labelling get easier? A simulated user labels a photo with a prompt set, corrects it, and adds it.

The first photo is drawn by hand. Each later one is labelled by the set so far, and then joins it as `complete`, with
its true boxes. A correction deletes a false box or draws a missed one, so a wrong label takes two. Prints a Markdown
table: corrections a photo, and in brackets per 100 objects, by the number of photos that the set held.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
from simulated_user import Mistakes, arguments, print_row

from lookalike import Client
from lookalike.client.inputs import ExampleImageFields
from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.sources import read_labels
from lookalike.training.evaluation.served import boxes_of, examples_on, in_file_pixels, scratch_client, scratch_set


def corrected(image: LabelledImage) -> ExampleImageFields:
    return {"image": image.path, "examples": examples_on(image, image.classes), "complete": True}


def corrections_needed(client: Client, prompt_set: str, image: LabelledImage) -> int:
    found = client.detect(image.path, prompt_set=prompt_set).detections
    return sum(
        Mistakes.of([each for each in found if each.label == name], boxes_of(image, name)).count
        for name in {*image.labels, *(each.label for each in found)}
    )


def label_in_turn(client: Client, images: list[LabelledImage]) -> np.ndarray:
    """[P]: the corrections on each photo, whose index is the size of the set that labelled it."""
    corrections = [len(images[0].labels)]
    with scratch_set(client, [corrected(images[0])]) as name:
        for index, image in enumerate(images[1:], 2):
            corrections.append(corrections_needed(client, name, image))
            if index < len(images):
                client.add_examples(name, [corrected(image)])
    return np.array(corrections)


def curve(client: Client, labels: Path, photos: int, orders: int) -> tuple[np.ndarray, np.ndarray]:
    """[P] each: corrections and objects at each place, as means over the orders."""
    images = [image for image in read_labels(labels, "test", decode=False).images if image.labels]
    if len(images) < photos:
        raise SystemExit(f"{labels} has {len(images)} photos with boxes: lower --photos")
    shuffled = [images[index] for index in np.random.default_rng(0).permutation(len(images))[:photos]]
    shuffled = in_file_pixels(shuffled)
    # The same photos, started at different places, so that a hard one does not always meet a set of one size.
    runs = [shuffled[start:] + shuffled[:start] for start in np.arange(orders) * photos // orders]
    corrections_OP = [label_in_turn(client, run) for run in runs]
    return np.mean(corrections_OP, 0), np.mean([[len(image.labels) for image in run] for run in runs], 0)


def main() -> None:
    given = arguments(__doc__, photos=16, orders=2)
    spans = list(pairwise([*(2**power for power in range((given.photos - 1).bit_length())), given.photos]))
    print_row("Set", [str(low) if high == low + 1 else f"{low} to {high - 1}" for low, high in spans], header=True)
    rates = []
    with scratch_client(given.server) as client:
        for labels in given.labels:
            corrections_P, objects_P = curve(client, labels, given.photos, given.orders)
            means = [(corrections_P[low:high].mean(), objects_P[low:high].mean()) for low, high in spans]
            rates.append([100 * corrections / objects for corrections, objects in means])
            print_row(labels.name, [f"{x:.1f} ({rate:.0f})" for (x, _), rate in zip(means, rates[-1], strict=True)])
    if len(rates) > 1:
        print_row("mean", [f"({rate:.0f})" for rate in np.mean(rates, 0)])


if __name__ == "__main__":
    main()
