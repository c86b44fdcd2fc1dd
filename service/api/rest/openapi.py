"""The OpenAPI description of request bodies, which the routes read themselves, and its examples."""

import base64
import io
import json
from typing import Any

from fastapi import FastAPI
from PIL import Image, ImageDraw
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from lookalike.service.api.rest.bodies import JSON_FIELDS
from lookalike.service.api.rest.problems import MEDIA_TYPE, Problem
from lookalike.service.prompt_sets.files import FORMAT, FORMAT_VERSION, SetFile
from lookalike.service.schema.messages import DetectRequest, ExampleImage, ExampleImages, InteractionRequest, Thresholds

SCHEMAS = "#/components/schemas/"


def _three_discs() -> str:
    """A picture small enough to print, so that the examples run as they stand."""
    picture = Image.new("P", (192, 128))
    picture.putpalette([235, 235, 235, 200, 40, 40])
    for x, y in ((20, 20), (120, 30), (70, 75)):
        ImageDraw.Draw(picture).ellipse((x, y, x + 32, y + 32), fill=1)
    file = io.BytesIO()
    picture.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


_IMAGE, _EXAMPLES = _three_discs(), [{"label": "disc", "box": [20, 20, 53, 53]}]
_UPLOAD = {"type": "string", "format": "binary"}


def _form(model: type[BaseModel], **samples: object) -> dict[str, Any]:
    """The model's fields as a form has them. /docs fills in any field that has no example, so each gets one."""
    schema = model.model_json_schema()
    fields = schema["properties"]
    for name in fields.keys() & JSON_FIELDS:
        sample = json.dumps(samples[name]) if name in samples else ""
        description = f"As JSON. {fields[name].get('description', '')}".strip()
        fields[name] = {"type": "string", "description": description, "examples": [sample]}
    if "image" in fields:
        fields["image"] = _UPLOAD
    return {"properties": fields, "required": schema["required"]}


def _body(model: type, examples: dict[str, Any], form: dict[str, Any]) -> dict[str, Any]:
    as_json = {
        "schema": {"$ref": SCHEMAS + model.__name__},
        "examples": {name: {"value": value} for name, value in examples.items()},
    }
    as_form = {"schema": {"type": "object", **form}}
    return {"requestBody": {"required": True, "content": {"application/json": as_json, "multipart/form-data": as_form}}}


DETECT_BODY = _body(
    DetectRequest,
    {
        "With a box drawn on this image": {"image": _IMAGE, "examples": _EXAMPLES},
        "With a click": {"image": _IMAGE, "clicks": [{"label": "disc", "point": [36, 36]}]},
        "With a stored prompt set": {"image": _IMAGE, "prompt_set": "discs", "threshold": 0.3},
    },
    _form(DetectRequest, examples=_EXAMPLES),
)
INTERACTIONS_BODY = _body(
    InteractionRequest,
    {"With one query": {"image": _IMAGE, "queries": [{"verb": "ride", "object": "horse"}]}},
    _form(InteractionRequest),
)
EXAMPLE_IMAGES_BODY = _body(
    ExampleImages,
    {"One image": {"images": [{"image": _IMAGE, "examples": _EXAMPLES}]}},
    _form(ExampleImage, examples=_EXAMPLES),
)
THRESHOLDS_BODY = _body(Thresholds, {"One class": {"thresholds": {"disc": 0.35}}}, _form(Thresholds))
SET_FILE_BODY = _body(
    SetFile,
    {
        "One image": {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "images": [{"image": _IMAGE, "examples": _EXAMPLES}],
        }
    },
    {"properties": {"file": _UPLOAD}, "required": ["file"]},
)
SET_FILE_REPLY: dict[int | str, dict[str, Any]] = {
    200: {"description": "The file", "content": {"application/json": {"schema": {"$ref": SCHEMAS + "SetFile"}}}}
}
IMAGE_REPLY: dict[int | str, dict[str, Any]] = {
    200: {"description": "The file", "content": {"application/octet-stream": {"schema": _UPLOAD}}}
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "default": {"description": "An error", "content": {MEDIA_TYPE: {"schema": {"$ref": SCHEMAS + "Problem"}}}}
}


def add_body_schemas(app: FastAPI) -> None:
    """Call once every route is in place."""
    models: list[type[BaseModel]] = [DetectRequest, InteractionRequest, ExampleImages, Thresholds, SetFile, Problem]
    _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=SCHEMAS + "{model}")
    app.openapi()["components"]["schemas"] |= schemas["$defs"]


def add_key_scheme(app: FastAPI) -> None:
    """Gives /docs its Authorize button."""
    app.openapi()["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
    app.openapi()["security"] = [{"apiKey": []}]
