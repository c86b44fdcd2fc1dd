"""YOLO, as Ultralytics lays it out. An image with no detection gets an empty file."""

from collections.abc import Iterator
from pathlib import PurePosixPath

import yaml

from lookalike.datasets.writers.dataset import Dataset, Files
from lookalike.service.schema.messages import DetectResponse

MAIN_FILE = "data.yaml"


def files(dataset: Dataset) -> Files:
    description = {"train": "images", "val": "images", "nc": len(dataset.classes), "names": list(dataset.classes)}
    yield MAIN_FILE, [yaml.safe_dump(description, sort_keys=False)]
    yield "classes.txt", [f"{name}\n" for name in dataset.classes]
    ids = {name: index for index, name in enumerate(dataset.classes)}
    for entry in dataset.entries():
        yield label_file(entry.name), _lines(entry.result, ids)


def label_file(name: str) -> str:
    return f"labels/{PurePosixPath(name).with_suffix('.txt')}"


def _lines(result: DetectResponse, ids: dict[str, int]) -> Iterator[str]:
    for detection in result.detections:
        x1, y1, x2, y2 = (
            value / size for value, size in zip(detection.box, [result.width, result.height] * 2, strict=True)
        )
        yield f"{ids[detection.label]} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
