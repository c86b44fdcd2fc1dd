"""Updating a prompt set from labels that were reviewed in another tool."""

import logging
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from lookalike import Client
from lookalike.client.inputs import ExampleImageFields
from lookalike.datasets.image_files import check_shapes
from lookalike.datasets.labels import LabelledImage, LabelledSet, class_name
from lookalike.datasets.predictions import xml_safe
from lookalike.datasets.problems import reading
from lookalike.datasets.sources import read_labels
from lookalike.quoting import quoted
from lookalike.service.schema.messages import Example
from lookalike.service.schema.reviews import lesson

log = logging.getLogger(__name__)


def read_reviewed(path: Path, images_dir: Path | None, *, everything: bool) -> tuple[LabelledSet, list[LabelledImage]]:
    """Unchecked predictions must not pass for the truth, so only with `everything` is an unmarked image taken."""
    labelled = read_labels(path, images_dir=images_dir, decode=False, for_review=True)
    images = [image for image in labelled.images if everything or image.reviewed]
    if not images:
        raise ValueError(
            f"{labelled.source} does not show that any of its {len(labelled.images):,} images was reviewed; "
            "pass --all if every one was"
        )
    if others := len(labelled.images) - len(images):
        log.warning("Left out %d images that show no sign of a review; pass --all if every one was reviewed", others)
    return labelled, images


def reviewed_images(
    client: Client, name: str, labelled: LabelledSet, images: Sequence[LabelledImage], threshold: float | None = None
) -> list[ExampleImageFields]:
    """What to add to the set. Most exports lack the predictions, so each image is searched again."""
    classes = client.get_prompt_set(name).labels
    # As they come back from a label file.
    spellings = {class_name(spelt): label for label in classes for spelt in (label, xml_safe(label))}
    named = {spellings.get(label, label) for label in labelled.classes}
    if classes and named and classes.isdisjoint(named):
        raise ValueError(
            f"{labelled.source} has the classes {quoted(sorted(named))}, and {quoted(name)} has none of them but "
            f"{quoted(sorted(classes))}; to add classes, use `lookalike prompts add`"
        )
    if unlisted := classes - named if labelled.lists_classes else set():
        log.warning("%s does not know %s, so no image is complete", labelled.source, quoted(sorted(unlisted)))

    taught, added, deleted = list[ExampleImageFields](), 0, 0
    sized = zip(images, check_shapes(images), strict=True)
    for image, size_wh in tqdm(sized, "Comparing", len(images), leave=False, disable=None):
        boxes = image.boxes_in(size_wh).tolist()
        objects = [Example(label=spellings.get(x, x), box=box) for x, box in zip(image.labels, boxes, strict=True)]
        unsure = {spellings.get(x, x) for x in image.unboxed_among({*spellings, *image.labels})} | unlisted
        with reading(image.path):
            found = client.detect(image.path, prompt_set=name, threshold=threshold).detections if classes else []
        learnt = lesson(objects, found, classes - unsure)
        added, deleted = added + learnt.added, deleted + learnt.deleted
        if learnt.examples or not unsure:
            taught.append({"image": image.path, "examples": learnt.examples, "complete": not unsure})
    log.info("On %d reviewed images, the set missed %d objects and had %d wrong boxes", len(images), added, deleted)
    return taught
