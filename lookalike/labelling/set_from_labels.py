"""Choosing a prompt set's examples from a labelled folder."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from lookalike.client.inputs import ExampleFields, ExampleImageFields
from lookalike.datasets.image_files import check_shapes
from lookalike.datasets.labels import LabelledImage, class_name, shuffle_key
from lookalike.datasets.sources import read_labels
from lookalike.quoting import quoted

log = logging.getLogger(__name__)


def example_images(
    path: Path,
    images_dir: Path | None,
    classes: Sequence[str],
    shots: int,
    held: Collection[str] = (),
    *,
    partly_labelled: bool = False,
) -> list[ExampleImageFields]:
    """Images with their examples, and up to `shots` that have no object. `held` are the classes that the set has."""
    labelled = read_labels(path, images_dir=images_dir, decode=False)
    present = {label for image in labelled.images for label in image.labels}
    wanted = set(map(class_name, classes)) or present
    if unknown := sorted(wanted - present):
        raise ValueError(
            f"{labelled.source} has no box of {quoted(unknown)}; its classes are {quoted(sorted(present))}"
        )
    if crowds := sum(label in wanted for image in labelled.images for label, _ in image.crowds):
        log.warning("%s: left out %d crowds, whose `iscrowd` is 1", labelled.source, crowds)
    # Labels say nothing of a class that they do not know.
    is_exhaustive = not partly_labelled and labelled.kind == "detection" and set(held) <= set(labelled.classes)
    in_set = wanted.union(held)

    def is_complete(image: LabelledImage) -> bool:
        unboxed = image.unboxed_among(in_set).union(set(image.labels) - wanted)
        return is_exhaustive and in_set.isdisjoint(unboxed)

    # Shuffled, the same way each time: neighbours in a folder are often frames of one scene.
    shuffled = sorted(labelled.images, key=lambda image: shuffle_key(image.path.name))
    empty = [image for image in shuffled if not image.labels and is_complete(image)]
    chosen = _choose(shuffled, wanted, shots) + empty[:shots]

    images = list[ExampleImageFields]()
    for image, size_wh in zip(chosen, check_shapes(chosen), strict=True):
        boxes_M4 = image.boxes_in(size_wh)
        examples: list[ExampleFields] = [
            {"label": label, "box": box} for label, box in zip(image.labels, boxes_M4, strict=True) if label in wanted
        ]
        images.append({"image": image.path, "examples": examples, "complete": is_complete(image)})
    return images


def _choose(images: Sequence[LabelledImage], wanted: set[str], shots: int) -> list[LabelledImage]:
    """Until each class is in `shots` of them. Rare classes go first, since their images also serve the others."""
    holding = defaultdict(list)
    for image in images:
        for label in wanted.intersection(image.labels):
            holding[label].append(image)
    chosen, covered = dict[LabelledImage, None](), Counter[str]()
    for label in sorted(holding, key=lambda label: (len(holding[label]), label)):
        for image in holding[label]:
            if covered[label] < shots and image not in chosen:
                chosen[image] = None
                covered.update(image.classes)
    return list(chosen)
