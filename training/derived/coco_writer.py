"""Writing a COCO folder."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image


class Scene(NamedTuple):
    pixels: Image.Image
    boxes_xyxy: Sequence[Sequence[float]]
    labels: Sequence[str]


def write_coco(scenes: Iterable[Scene], folder: Path, suffix: str = ".jpg", quality: int = 90, **options: Any) -> None:
    """`quality` and `options` are those of Pillow's encoder for `suffix`."""
    (folder / "images").mkdir(parents=True)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    ids: dict[str, int] = {}
    for image_id, (pixels, boxes, labels) in enumerate(scenes):
        name = f"{image_id:06}{suffix}"
        pixels.save(folder / "images" / name, quality=quality, **options)
        images.append({"id": image_id, "file_name": name, "width": pixels.width, "height": pixels.height})
        for (x1, y1, x2, y2), label in zip(boxes, labels, strict=True):
            where = {"image_id": image_id, "bbox": [x1, y1, x2 - x1, y2 - y1], "iscrowd": 0}
            annotations.append({"id": len(annotations), "category_id": ids.setdefault(label, len(ids)), **where})
    categories = [{"id": index, "name": name} for name, index in ids.items()]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(document), encoding="utf-8")
