"""CVAT for images 1.1, and the labels to make its task with."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import FiniteFloat, TypeAdapter

from lookalike.datasets.image_files import known_sizes, locate_images
from lookalike.datasets.labels import (
    Box,
    LabelledImage,
    LabelledSet,
    Split,
    class_name,
    enclosing_box,
    labelled_image,
    relative_path,
    turned_box,
)
from lookalike.datasets.predictions import Files, Predictions, json_list, pieces, xml_safe
from lookalike.datasets.problems import reading
from lookalike.datasets.subsets import choose_subsets, is_subset
from lookalike.datasets.xml_files import parse_xml

MAIN_FILE = "annotations.xml"
REVIEWED = "reviewed"
"""A tag by which to mark an image that needed no new box."""
BY_HAND = ("manual", "semi-auto")
"""The `source` of a shape that was drawn, or of a model's that was edited."""
NUMBERS = TypeAdapter(dict[str, FiniteFloat])
POINTS = TypeAdapter(list[tuple[FiniteFloat, FiniteFloat]])


def read_cvat(path: Path, split: Split | None, images_dir: Path | None = None) -> LabelledSet:
    """With no `split`, every subset of a project is read."""
    with reading(path):
        root = parse_xml(path)
        if root.find("track") is not None or not (elements := root.findall("image")):
            raise ValueError("it has no <image>, or has tracks: export it as CVAT for images 1.1")
        if split and any(map(is_subset, subsets := sorted({each.get("subset", "") for each in elements}))):
            wanted = choose_subsets(subsets, split)
            elements = [each for each in elements if each.get("subset", "") in wanted]
        names = [Path(each.get("subset", ""), relative_path(each.get("name", ""))) for each in elements]
        paths = locate_images(path, [name if name.suffix else name.with_suffix(".png") for name in names], images_dir)
        stated = [NUMBERS.validate_python({key: each.get(key, 0) for key in ("width", "height")}) for each in elements]
        sizes = known_sizes(paths, [(round(each["width"]), round(each["height"])) for each in stated])
        images, shapes = zip(*map(_image, elements, paths, sizes, strict=True), strict=True)
    listed = [each for each in root.iterfind("meta/*/labels/label") if each.findtext("type") != "tag"]
    used = [label for image in images for label in (*image.labels, *sorted(image.partly_labelled))]
    classes = list(dict.fromkeys([*(class_name(each.findtext("name") or "") for each in listed), *used]))
    skipped = sum(shapes) - sum(len(image.labels) for image in images)
    return LabelledSet(path, list(images), classes, skipped_boxes=skipped, lists_classes=bool(listed))


def _image(element: Element, path: Path, size: tuple[int, int]) -> tuple[LabelledImage, int]:
    """And how many objects it lists. Polygons or masks that share a group and a label are parts of one."""
    parts, unboxed = defaultdict[tuple[str, object], list[Box]](list), []
    for number, shape in enumerate(element, 1):
        with reading(f"{element.get('name')}, shape {number}"):
            if shape.tag == "tag":
                continue
            if not (label := class_name(shape.get("label", ""))):
                raise ValueError("it has no label")
            group = shape.get("group_id", "0") if shape.tag in ("polygon", "mask") else "0"
            if box := _box(shape):
                parts[label, number if group == "0" else group].append(box)
            else:
                unboxed.append(label)
    objects = [
        (label, enclosing_box([corner for box in boxes for corner in (box[:2], box[2:])]))
        for (label, _), boxes in parts.items()
    ]
    reviewed = any(x.get("source") in BY_HAND or (x.tag, x.get("label")) == ("tag", REVIEWED) for x in element)
    image = replace(labelled_image(path, *size, objects), partly_labelled=frozenset(unboxed), reviewed=reviewed)
    return image, len(objects) + len(unboxed)


def _box(shape: Element) -> Box | None:
    def numbers(*keys: str) -> list[float]:
        given = {key: shape.get(key) for key in keys} | {"rotation": shape.get("rotation", 0)}
        return list(NUMBERS.validate_python(given).values())

    match shape.tag:
        case "box":
            x1, y1, x2, y2, degrees = numbers("xtl", "ytl", "xbr", "ybr")
            return turned_box((x1, y1, x2, y2), degrees)
        case "polygon":
            return enclosing_box(POINTS.validate_python([x.split(",") for x in shape.get("points", "").split(";")]))
        case "mask":
            x, y, width, height, _ = numbers("left", "top", "width", "height")
            return x, y, x + width, y + height
        case "ellipse":
            x, y, across, down, degrees = numbers("cx", "cy", "rx", "ry")
            cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            reach_x, reach_y = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
            return x - reach_x, y - reach_y, x + reach_x, y + reach_y
    return None


def files(predictions: Predictions) -> Files:
    yield MAIN_FILE, _document(predictions)
    kinds = {xml_safe(name): "any" for name in predictions.classes}
    kinds.setdefault(REVIEWED, "tag")
    yield "cvat-labels.json", json_list({"name": name, "type": kind, "attributes": []} for name, kind in kinds.items())


def _document(predictions: Predictions) -> Iterator[str]:
    meta, groups = Element("meta"), count(1)
    labels = SubElement(SubElement(meta, "task"), "labels")
    for name in predictions.classes:
        SubElement(SubElement(labels, "label"), "name").text = xml_safe(name)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n{_text(meta)}'
    # Where a name matches no frame, CVAT takes the id for a frame's number. It numbers them in order of name too.
    for id, entry in enumerate(predictions.entries()):
        result = entry.result
        image = Element("image", id=str(id), name=entry.name, width=str(result.width), height=str(result.height))
        for detection in result.detections:
            common = {"label": xml_safe(detection.label), "source": "auto", "occluded": "0"}
            if not predictions.has_masks:
                corners = zip(("xtl", "ytl", "xbr", "ybr"), map(str, detection.box), strict=True)
                SubElement(image, "box", common | dict(corners))
                continue
            common |= {"group_id": str(next(groups))} if len(pieces(detection)) > 1 else {}
            for piece in pieces(detection):
                SubElement(image, "polygon", common, points=";".join(f"{x},{y}" for x, y in piece))
        yield _text(image)
    yield "</annotations>\n"


def _text(element: Element) -> str:
    indent(element)
    return tostring(element, "unicode") + "\n"
