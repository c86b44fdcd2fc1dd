"""Label Studio's regions, whose coordinates are percentages of the image, to and from boxes in pixels."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean
from typing import Annotated, Any, NamedTuple

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, NonNegativeFloat

from lookalike.service.schema.messages import Detection, DetectResponse

Box = tuple[float, float, float, float]
LABEL_KEYS = "rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels", "keypointlabels", "bitmasklabels"
NO_LABEL = ""


class Control(NamedTuple):
    """The tag of the labelling interface that regions belong to."""

    name: str = "label"
    to_name: str = "image"


class Shape(BaseModel):
    labels: Annotated[list[str], Field(validation_alias=AliasChoices(*LABEL_KEYS, "labels"))] = []
    x: FiniteFloat | None = None
    y: FiniteFloat | None = None
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None
    radius_x: Annotated[FiniteFloat | None, Field(alias="radiusX")] = None
    radius_y: Annotated[FiniteFloat | None, Field(alias="radiusY")] = None
    rotation: FiniteFloat | None = None
    """Degrees clockwise about `x` and `y`: a rectangle's top left corner, or an ellipse's centre."""
    points: list[tuple[FiniteFloat, FiniteFloat]] = []

    def box(self, width: float, height: float) -> Box | None:
        """The upright one round it, on an image of that size. A point or a brush's stroke has none."""
        across, down, angle = width / 100, height / 100, math.radians(self.rotation or 0)
        cos, sin = math.cos(angle), math.sin(angle)
        if self.points:
            corners = [(x * across, y * down) for x, y in self.points]
        elif self.x is None or self.y is None:
            return None
        elif self.width is not None and self.height is not None:
            steps = [(u, v) for u in (0, self.width * across) for v in (0, self.height * down)]
            corners = [(self.x * across + u * cos - v * sin, self.y * down + u * sin + v * cos) for u, v in steps]
        elif self.radius_x is not None and self.radius_y is not None:
            u, v = self.radius_x * across, self.radius_y * down
            reach_x, reach_y = math.hypot(u * cos, v * sin), math.hypot(u * sin, v * cos)
            corners = [(self.x * across + sign * reach_x, self.y * down + sign * reach_y) for sign in (-1, 1)]
        else:
            return None
        xs, ys = zip(*corners, strict=True)
        return min(xs), min(ys), max(xs), max(ys)


class Region(BaseModel):
    id: str | int | None = None
    """A shape and its label may be two entries that share it."""
    to_name: str = ""
    original_width: NonNegativeFloat | None = None
    original_height: NonNegativeFloat | None = None
    value: Shape = Shape()


class Annotation(BaseModel):
    """Or a draft, or a prediction."""

    result: list[Region] | None = None
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: datetime | None = None


class Task(BaseModel):
    data: dict[str, Any]
    annotations: list[Annotation] = []

    @property
    def review(self) -> Annotation | None:
        """The ground truth, or else the latest. A task that was skipped has none."""
        submitted = [each for each in reversed(self.annotations) if not each.was_cancelled]
        return max(submitted, key=_precedence, default=None)


def _precedence(annotation: Annotation) -> tuple[bool, float]:
    return annotation.ground_truth, annotation.updated_at.timestamp() if annotation.updated_at else 0


def objects_in(regions: Sequence[Region], width: float, height: float) -> tuple[list[tuple[str, Box]], list[str]]:
    """The labelled boxes, and the label of each shape that gives no box. A box with no label gives `NO_LABEL`."""
    parts = defaultdict[object, list[Shape]](list)
    for index, region in enumerate(regions):
        parts[(index,) if region.id is None else region.id].append(region.value)
    objects, unboxed, bare = [], [], set[Box]()
    for shapes in parts.values():
        labels = list(dict.fromkeys(label for shape in shapes for label in shape.labels))
        if box := next(filter(None, (shape.box(width, height) for shape in shapes)), None):
            objects += [(label, box) for label in labels]
            bare.update([] if labels else [box])
        else:
            unboxed += labels
    # JSON-MIN has no ids, so there a shape and its label are known only by their place.
    return objects, unboxed + [NO_LABEL] * len(bare.difference(box for _, box in objects))


def prediction(result: DetectResponse, control: Control, model_version: str) -> dict[str, Any]:
    regions = [
        {
            "id": _region_id(detection),
            "from_name": control.name,
            "to_name": control.to_name,
            "original_width": result.width,
            "original_height": result.height,
            "image_rotation": 0,
            "score": round(detection.score, 4),
        }
        | _shape(detection, result.width, result.height)
        for detection in result.detections
    ]
    score = fmean([each.score for each in result.detections] or [0])
    return {"model_version": model_version, "score": round(score, 4), "result": regions}


def _region_id(detection: Detection) -> str:
    """Not its place in the reply: in Label Studio, a suggestion replaces the annotation's region of the same id."""
    return hashlib.sha256(repr((detection.label, detection.box)).encode()).hexdigest()[:12]


def _shape(detection: Detection, width: int, height: int) -> dict[str, Any]:
    if detection.polygons:
        points = [[round(100 * x / width, 4), round(100 * y / height, 4)] for x, y in detection.polygons[0]]
        shape = {"points": points, "closed": True, "polygonlabels": [detection.label]}
        return {"type": "polygonlabels", "value": shape}
    x1, y1, x2, y2 = (100 * value / size for value, size in zip(detection.box, [width, height] * 2, strict=True))
    percent = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1}
    value = {name: round(value, 4) for name, value in percent.items()}
    return {"type": "rectanglelabels", "value": value | {"rotation": 0, "rectanglelabels": [detection.label]}}
