"""Choosing a prompt set's examples from a labelled folder."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from lookalike.client.inputs import ExampleFields, ExampleImageFields
from lookalike.datasets.image_files import check_shapes
from lookalike.datasets.labels import LabelledImage, class_name, shuffle_key
from lookalike.datasets.sources import read_labels
from lookalike.labelling.batches import in_lots
from lookalike.quoting import quoted

log = logging.getLogger(__name__)


def example_lots(
    path: Path, images_dir: Path | None, classes: Sequence[str], shots: int
) -> list[list[ExampleImageFields]]:
    """Images with their examples, in lots that each fit a request."""
    labelled = read_labels(path, images_dir=images_dir, decode=False)
    present = {label for image in labelled.images for label in image.labels}
    wanted = set(map(class_name, classes)) or present
    if unknown := sorted(wanted - present):
        raise ValueError(
            f"{labelled.source} has no box of {quoted(unknown)}; its classes are {quoted(sorted(present))}"
        )
    if crowds := sum(label in wanted for image in labelled.images for label, _ in image.crowds):
        log.warning("%s: left out %d crowds, whose `iscrowd` is 1", labelled.source, crowds)
    chosen = _choose(labelled.images, wanted, shots)

    images = list[tuple[ExampleImageFields, int]]()
    for image, size_wh in zip(chosen, check_shapes(chosen), strict=True):
        boxes_M4 = (image.unit_boxes_M4.astype(float) * [*size_wh, *size_wh]).round(2)  # the file may be a scaled copy
        examples: list[ExampleFields] = [
            {"label": label, "box": box} for label, box in zip(image.labels, boxes_M4, strict=True) if label in wanted
        ]
        images.append(({"image": image.path, "examples": examples}, image.path.stat().st_size))
    return in_lots(images)


def _choose(images: Sequence[LabelledImage], wanted: set[str], shots: int) -> list[LabelledImage]:
    """Until each class is in `shots` of them. Rare classes go first, since their images also serve the others."""
    holding = defaultdict(list)
    # Shuffled, the same way each time: neighbours in a folder are often frames of one scene.
    for image in sorted(images, key=lambda image: shuffle_key(image.path.name)):
        for label in wanted.intersection(image.labels):
            holding[label].append(image)
    chosen, covered = dict[LabelledImage, None](), Counter[str]()
    for label in sorted(holding, key=lambda label: (len(holding[label]), label)):
        for image in holding[label]:
            if covered[label] < shots and image not in chosen:
                chosen[image] = None
                covered.update(image.classes)
    return list(chosen)
