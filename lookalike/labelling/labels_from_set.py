"""A prompt set's complete images as a COCO folder, to train on."""

import json
import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from lookalike import Client
from lookalike.models.images.decoding import decode_image
from lookalike.quoting import quoted

log = logging.getLogger(__name__)


def write_labels(client: Client, name: str, folder: Path) -> Path:
    """Returns the label file. Other images are left out: their unboxed objects would be learned as background."""
    prompt_set, boxes = client.get_prompt_set(name), defaultdict[str, list](list)
    complete = sorted({each.image_sha256 for each in prompt_set.complete_images})
    for example in prompt_set.examples:
        boxes[example.image_sha256] += [] if example.negative else [(example.label, example.box)]
    if partial := len(boxes.keys() - complete):
        log.warning("Left out %d images of %s that are not marked complete", partial, quoted(name))
    if not (labels := sorted({label for sha256 in complete for label, _ in boxes[sha256]})):
        raise ValueError(
            f"the prompt set {quoted(name)} has no complete image with a box: training needs images on which every "
            "object is boxed, and that are marked so"
        )

    images, annotations = [], list[dict[str, Any]]()
    for index, sha256 in enumerate(complete):
        (folder / sha256).write_bytes(file := client.get_image(name, sha256))
        width, height = decode_image(file).size
        images.append({"id": index, "file_name": sha256, "width": width, "height": height})
        for label, (x1, y1, x2, y2) in sorted(boxes[sha256]):
            annotations.append(
                {"image_id": index, "category_id": labels.index(label), "bbox": [x1, y1, x2 - x1, y2 - y1]}
            )
    categories = [{"id": index, "name": label} for index, label in enumerate(labels)]
    path = folder / f"{name}-version-{prompt_set.version}.json"
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}), "utf-8")
    return path
