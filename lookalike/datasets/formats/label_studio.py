"""Label Studio: tasks with predictions and their labelling interface, and its JSON and JSON-MIN exports."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import Field, TypeAdapter

from lookalike.client.drawing import class_colour
from lookalike.datasets.image_files import IMAGE_SUFFIXES, known_sizes, locate_images
from lookalike.datasets.labels import LabelledSet, class_name, labelled_image, relative_path
from lookalike.datasets.predictions import Entry, Files, Predictions, json_list, outline, xml_safe
from lookalike.datasets.problems import raise_together, reading
from lookalike.service.api.label_studio.regions import (
    NO_LABEL,
    Annotation,
    Control,
    Region,
    Task,
    objects_in,
    prediction,
)

MAIN_FILE = "label-studio.json"
OWN_KEY = re.compile(rb'"(data|annotation_id|completed_by)"\s*:|^[^[]*\[\s*\]\s*$')
"""Or the empty list that a project with no annotation exports."""


class _Task(Task):
    predictions: list[Annotation | int] = Field(default=[])
    """An export has only their ids."""


def is_label_studio(file: Path) -> bool:
    if file.suffix.lower() != ".json" or not file.is_file():
        return False
    with file.open("rb") as opened:
        return opened.read(256).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[") and bool(
            OWN_KEY.search(file.read_bytes())
        )


def read_label_studio(path: Path, images_dir: Path | None = None) -> LabelledSet:
    """The tasks that have an annotation. In a file with none, such as `label` writes, predictions stand in."""
    with reading(path):
        items = TypeAdapter(list[dict[str, Any]]).validate_python(json.loads(path.read_bytes()))
        tasks = TypeAdapter(list[_Task]).validate_python(
            _from_rows(items) if items and "data" not in items[0] else items
        )
        chosen = [(task, review) for task in tasks if (review := task.review)]
        if not (reviewed := bool(chosen)):
            chosen = [(task, x) for task in tasks for x in task.predictions[-1:] if isinstance(x, Annotation)]
        if not chosen:
            raise ValueError("it has no task with an annotation: submit some, and export again")
        paths = locate_images(path, [_image_name(task.data) for task, _ in chosen], images_dir)
        regions = [annotation.result or [] for _, annotation in chosen]
        sizes = known_sizes(paths, list(map(_stated_size, regions)))
    images, skipped, problems = [], 0, []
    for image_path, size, own in zip(paths, sizes, regions, strict=True):
        objects, unboxed = objects_in(own, *size)
        if NO_LABEL in unboxed:
            problems.append(f"{path}: a shape on {image_path.name} has no label: give it one, or delete it")
        image = labelled_image(image_path, *size, [(class_name(label), box) for label, box in objects])
        images.append(replace(image, partly_labelled=frozenset(map(class_name, unboxed)), reviewed=reviewed))
        skipped += len(objects) + len(unboxed) - len(image.labels)
    raise_together(problems)
    classes = sorted({label for image in images for label in (*image.labels, *image.partly_labelled)})
    return LabelledSet(path, images, classes, skipped_boxes=skipped)


def _from_rows(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """JSON-MIN has a row for each annotation, with the task's data and each tag's regions side by side."""
    tasks = dict[str, dict[str, Any]]()
    for index, row in enumerate(rows):
        shapes = [each for value in row.values() if isinstance(value, list) for each in value if isinstance(each, dict)]
        annotation = {"result": [each | {"value": each} for each in shapes], "updated_at": row.get("updated_at")}
        task = tasks.setdefault(str(row.get("id", f"row {index}")), {"data": row, "annotations": []})
        task["annotations"] += [annotation] if row.get("annotation_id") else []
    return list(tasks.values())


def _image_name(data: dict[str, Any]) -> Path:
    names = {key: _file_in(value) for key, value in data.items() if isinstance(value, str)}
    found = [name for name in names.values() if name.suffix.lower() in IMAGE_SUFFIXES]
    if "image" not in names and len(found) != 1:
        raise ValueError(f"a task must have one image, or one named `image`, and one has {len(found)}")
    return names["image"] if "image" in names else found[0]


def _file_in(address: str) -> Path:
    """Of an upload, a local file or a URL."""
    parts = urlsplit(address if "://" not in address else "//host/" + address.split("://", 1)[1].partition("/")[2])
    return relative_path(parse_qs(parts.query).get("d", [unquote(parts.path)])[0].lstrip("/"))


def _stated_size(regions: list[Region]) -> tuple[int, int]:
    sizes = ((round(each.original_width or 0), round(each.original_height or 0)) for each in regions)
    return next(filter(all, sizes), (0, 0))


def files(predictions: Predictions) -> Files:
    """The tasks that are most worth a review come first."""
    yield MAIN_FILE, json_list(_task(entry, predictions) for entry in predictions.by_doubt())
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image", zoomControl="true")
    tag = "PolygonLabels" if predictions.has_masks else "RectangleLabels"
    labels = SubElement(view, tag, name="label", toName="image", strokeWidth="2")
    for index, name in enumerate(predictions.classes):
        SubElement(
            labels, "Label", value=xml_safe(name), background=f"#{bytes(class_colour(index, brightness=0.75)).hex()}"
        )
    indent(view)
    yield "label-studio.xml", [tostring(view, "unicode"), "\n"]


def _task(entry: Entry, predictions: Predictions) -> object:
    detections = [
        each.model_copy(update={"label": xml_safe(each.label), "polygons": each.mask and [outline(each)]})
        for each in entry.result.detections
    ]
    result = entry.result.model_copy(update={"detections": detections})
    data = {"image": predictions.image_url + quote(entry.name)}
    return {"data": data, "predictions": [prediction(result, Control(), result.model)]}
