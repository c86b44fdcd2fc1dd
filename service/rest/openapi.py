"""The OpenAPI description of request bodies, which the routes read themselves, and its examples."""

import base64
import io
import json
from typing import Any

from fastapi import FastAPI
from PIL import Image, ImageDraw
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from lookalike.service.messages import DetectRequest, ExampleImages
from lookalike.service.rest.problems import MEDIA_TYPE, Problem
from lookalike.service.set_files import FORMAT, FORMAT_VERSION, SetFile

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
_EXAMPLES_FIELD = {"type": "string", "description": "The examples, as JSON.", "examples": [json.dumps(_EXAMPLES)]}


def _body(model: type, examples: dict[str, Any], form: dict[str, Any], required: list[str]) -> dict[str, Any]:
    as_json = {
        "schema": {"$ref": SCHEMAS + model.__name__},
        "examples": {name: {"value": value} for name, value in examples.items()},
    }
    as_form = {"schema": {"type": "object", "properties": form, "required": required}}
    return {"requestBody": {"required": True, "content": {"application/json": as_json, "multipart/form-data": as_form}}}


DETECT_BODY = _body(
    DetectRequest,
    {
        "With a box drawn on this image": {"image": _IMAGE, "examples": _EXAMPLES},
        "With a stored prompt set": {"image": _IMAGE, "prompt_set": "discs", "threshold": 0.3},
    },
    DetectRequest.model_json_schema()["properties"] | {"image": _UPLOAD, "examples": _EXAMPLES_FIELD},
    ["image"],
)
EXAMPLE_IMAGES_BODY = _body(
    ExampleImages,
    {"One image": {"images": [{"image": _IMAGE, "examples": _EXAMPLES}]}},
    {"image": _UPLOAD, "examples": _EXAMPLES_FIELD},
    ["image", "examples"],
)
SET_FILE_BODY = _body(
    SetFile,
    {
        "One image": {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "images": [{"image": _IMAGE, "examples": _EXAMPLES}],
        }
    },
    {"file": _UPLOAD},
    ["file"],
)
SET_FILE_REPLY: dict[int | str, dict[str, Any]] = {
    200: {"description": "The file", "content": {"application/json": {"schema": {"$ref": SCHEMAS + "SetFile"}}}}
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "default": {"description": "An error", "content": {MEDIA_TYPE: {"schema": {"$ref": SCHEMAS + "Problem"}}}}
}


def add_body_schemas(app: FastAPI) -> None:
    """Call once every route is in place."""
    models: list[type[BaseModel]] = [DetectRequest, ExampleImages, SetFile, Problem]
    _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=SCHEMAS + "{model}")
    app.openapi()["components"]["schemas"] |= schemas["$defs"]


def add_key_scheme(app: FastAPI) -> None:
    """Gives /docs its Authorize button."""
    app.openapi()["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
    app.openapi()["security"] = [{"apiKey": []}]
