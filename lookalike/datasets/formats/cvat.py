"""CVAT for images 1.1, and the labels to make its task with."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lookalike.datasets.predictions import Files, Predictions, json_list, xml_safe

MAIN_FILE = "annotations.xml"


def files(predictions: Predictions) -> Files:
    yield MAIN_FILE, _document(predictions)
    yield (
        "cvat-labels.json",
        json_list({"name": xml_safe(name), "type": "any", "attributes": []} for name in predictions.classes),
    )


def _document(predictions: Predictions) -> Iterator[str]:
    meta = Element("meta")
    labels = SubElement(SubElement(meta, "task"), "labels")
    for name in predictions.classes:
        SubElement(SubElement(labels, "label"), "name").text = xml_safe(name)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n{_text(meta)}'
    # Where a name matches no frame, CVAT takes the id for a frame's number. It numbers them in order of name too.
    for id, (_, name, result) in enumerate(predictions.entries()):
        image = Element("image", id=str(id), name=name, width=str(result.width), height=str(result.height))
        for detection in result.detections:
            corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(str, detection.box), strict=True))
            SubElement(image, "box", {"label": xml_safe(detection.label), "source": "auto", "occluded": "0", **corners})
        yield _text(image)
    yield "</annotations>\n"


def _text(element: Element) -> str:
    indent(element)
    return tostring(element, "unicode") + "\n"
