"""Label Studio tasks with predictions, and the labelling interface that they refer to."""

from statistics import fmean
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lookalike.client.drawing import class_colour
from lookalike.datasets.predictions import Entry, Files, Predictions, json_list, xml_safe

MAIN_FILE = "label-studio.json"


def files(predictions: Predictions) -> Files:
    yield MAIN_FILE, json_list(_task(entry, predictions.image_url) for entry in predictions.entries())
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image", zoomControl="true")
    labels = SubElement(view, "RectangleLabels", name="label", toName="image", strokeWidth="2")
    for index, name in enumerate(predictions.classes):
        SubElement(
            labels, "Label", value=xml_safe(name), background=f"#{bytes(class_colour(index, brightness=0.75)).hex()}"
        )
    indent(view)
    yield "label-studio.xml", [tostring(view, "unicode"), "\n"]


def _task(entry: Entry, image_url: str) -> object:
    result, regions = entry.result, []
    for index, detection in enumerate(result.detections):
        sizes = [result.width, result.height] * 2
        x1, y1, x2, y2 = (100 * value / size for value, size in zip(detection.box, sizes, strict=True))
        percent = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1}
        regions.append(
            {
                "id": f"box{index}",
                "type": "rectanglelabels",
                "from_name": "label",
                "to_name": "image",
                "original_width": result.width,
                "original_height": result.height,
                "image_rotation": 0,
                "score": round(detection.score, 4),
                "value": {name: round(value, 4) for name, value in percent.items()}
                | {"rotation": 0, "rectanglelabels": [xml_safe(detection.label)]},
            }
        )
    score = fmean([each.score for each in result.detections] or [0])
    return {
        "data": {"image": image_url + quote(entry.name)},
        "predictions": [{"model_version": result.model, "score": round(score, 4), "result": regions}],
    }
