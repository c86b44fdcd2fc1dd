"""COCO."""

from collections.abc import Iterator
from itertools import count

from lookalike.datasets.writers.dataset import Dataset, Files, json_list

MAIN_FILE = "annotations.json"


def files(dataset: Dataset) -> Files:
    yield MAIN_FILE, _document(dataset)


def _document(dataset: Dataset) -> Iterator[str]:
    ids = dict(zip(dataset.classes, count(1)))  # readers take 0 for the background
    yield '{"info": {"description": "Model-labelled by Lookalike"}, "licenses": [],\n"categories": '
    yield from json_list({"id": id, "name": name, "supercategory": ""} for name, id in ids.items())
    yield ',\n"images": '
    yield from json_list(
        {"id": id, "file_name": name, "width": result.width, "height": result.height}
        for id, (_, name, result) in enumerate(dataset.entries(), 1)
    )
    yield ',\n"annotations": '
    yield from json_list(_annotations(dataset, ids))
    yield "}\n"


def _annotations(dataset: Dataset, category_ids: dict[str, int]) -> Iterator[object]:
    ids = count(1)
    for image_id, entry in enumerate(dataset.entries(), 1):
        for detection in entry.result.detections:
            x1, y1, x2, y2 = detection.box
            yield {
                "id": next(ids),
                "image_id": image_id,
                "category_id": category_ids[detection.label],
                "bbox": [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)],
                "area": round((x2 - x1) * (y2 - y1), 2),
                "iscrowd": 0,
                "segmentation": [],
                "score": round(detection.score, 4),
            }
