"""The OpenAPI description of the calls, whose routes read their requests themselves, with examples."""

import base64
import io
import json
from typing import Any

from fastapi import FastAPI, Response
from PIL import Image, ImageDraw
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from lookalike.service.api.rest.bodies import JSON_FIELDS
from lookalike.service.api.rest.problems import MEDIA_TYPE, Problem
from lookalike.service.schema.messages import (
    DetectRequest,
    ExampleImage,
    ExampleImages,
    InteractionRequest,
    SegmentRequest,
    SetUpdate,
    Thresholds,
)
from lookalike.service.schema.operations import Operation
from lookalike.service.schema.set_file import FORMAT, FORMAT_VERSION, SetFile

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
_BOXES = [example["box"] for example in _EXAMPLES]
_ONE_IMAGE = {"images": [{"image": _IMAGE, "examples": _EXAMPLES}]}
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
    return {"properties": fields, "required": schema.get("required", [])}


_BODIES: dict[type[BaseModel], tuple[dict[str, Any], dict[str, Any]]] = {
    DetectRequest: (
        {
            "With a box drawn on this image": {"image": _IMAGE, "examples": _EXAMPLES},
            "With a click": {"image": _IMAGE, "clicks": [{"label": "disc", "point": [36, 36]}]},
            "With a stored prompt set": {"image": _IMAGE, "prompt_set": "discs", "threshold": 0.3},
        },
        _form(DetectRequest, examples=_EXAMPLES),
    ),
    InteractionRequest: (
        {"With one query": {"image": _IMAGE, "queries": [{"verb": "ride", "object": "horse"}]}},
        _form(InteractionRequest),
    ),
    SegmentRequest: ({"With one box": {"image": _IMAGE, "boxes": _BOXES}}, _form(SegmentRequest, boxes=_BOXES)),
    ExampleImages: ({"One image": _ONE_IMAGE}, _form(ExampleImage, examples=_EXAMPLES)),
    Thresholds: ({"One class": {"thresholds": {"disc": 0.35}}}, _form(Thresholds)),
    SetUpdate: ({"One class": {"thresholds": {"disc": 0.35}}}, _form(SetUpdate)),
    SetFile: (
        {"One image": {"format": FORMAT, "format_version": FORMAT_VERSION, **_ONE_IMAGE}},
        {"properties": {"file": _UPLOAD}, "required": ["file"]},
    ),
}
"""Of each kind of body: its examples in JSON, and its schema as a form."""
_FILES = {
    "file": {"application/json": {"schema": {"$ref": SCHEMAS + "SetFile"}}},
    "image": {"application/octet-stream": {"schema": _UPLOAD}},
}
_CONDITIONS = {
    "create_only": {"name": "if-none-match", "description": "`*` refuses to replace a set that exists."},
    "if_version": {"name": "if-match", "description": 'Such as `"3"`: refuses unless the set is at this version.'},
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "default": {"description": "An error", "content": {MEDIA_TYPE: {"schema": {"$ref": SCHEMAS + "Problem"}}}}
}


def described(operation: Operation) -> dict[str, Any]:
    """The arguments of its route that only describe it."""
    text, reply = {"schema": {"type": "string"}}, operation.reply
    parameters = [
        {"name": name, "in": "path", "required": True, **text} | ({"example": "discs"} if name == "name" else {})
        for name in operation.path_fields
    ]
    parameters += [_CONDITIONS[name] | {"in": "header", **text} for name in operation.conditions]
    extra = {"parameters": parameters} | ({"requestBody": _body(operation.body)} if operation.body else {})
    arguments: dict[str, Any] = {"description": operation.summary, "openapi_extra": extra}
    if isinstance(reply, str):
        file = {"description": "The file", "content": _FILES[reply]}
        return arguments | {"response_class": Response, "responses": {200: file}}
    return arguments | ({"response_model": reply} if reply else {"status_code": 204})


def _body(model: type[BaseModel]) -> dict[str, Any]:
    examples, form = _BODIES[model]
    as_json = {
        "schema": {"$ref": SCHEMAS + model.__name__},
        "examples": {name: {"value": value} for name, value in examples.items()},
    }
    as_form = {"schema": {"type": "object", **form}}
    return {"required": True, "content": {"application/json": as_json, "multipart/form-data": as_form}}


def add_body_schemas(app: FastAPI) -> None:
    """Call once every route is in place."""
    models: list[type[BaseModel]] = [*_BODIES, Problem]
    _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=SCHEMAS + "{model}")
    app.openapi()["components"]["schemas"] |= schemas["$defs"]


def add_key_scheme(app: FastAPI) -> None:
    """Gives /docs its Authorize button."""
    app.openapi()["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
    app.openapi()["security"] = [{"apiKey": []}]
