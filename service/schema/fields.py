"""The kinds of value that requests hold, each with its checks."""

import base64
import binascii
import math
import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StrictBytes, StrictFloat, WithJsonSchema

from lookalike.service.schema.negation import ABOUT_NEGATION, is_negated

MAX_TEXT_CHARS = 200
MAX_DETECTIONS = 100_000

_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")


def check_api_key(key: str) -> None:
    """It travels in a header."""
    if not re.fullmatch(r"[!-~]+", key):
        raise ValueError("the API key must be printable ASCII, with no space or line break")


def _from_base64(image: object) -> object:
    """Text is base64: standard or URL-safe, padded or not, wrapped or not, bare or in a data: URL."""
    if not isinstance(image, str):
        return image
    text = image.strip()
    if text.startswith(("http://", "https://", "file://")):
        raise ValueError("must be the file's content in base64; the service fetches no URL")
    if text[:5].lower() == "data:":
        text = text.partition(",")[2]
    try:
        packed = text.encode().translate(_STANDARD_ALPHABET, delete=b" \t\r\n").rstrip(b"=")
        return base64.b64decode(packed + b"=" * (-len(packed) % 4), validate=True)
    except binascii.Error, UnicodeError:
        raise ValueError("must be the file's content in base64, or an upload (curl -F image=@photo.jpg)") from None


def _check_text(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("must not hold control characters")
    return text


def _check_action(text: str) -> str:
    if is_negated(text):
        raise ValueError(ABOUT_NEGATION)
    return text


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _check_name(name: str) -> str:
    if "/" in name or name in (".", ".."):
        raise ValueError("must be one segment of a URL's path: no '/', and not '.' or '..'")
    return name


def _check_point(point: list[float]) -> list[float]:
    if len(point) != 2 or not all(map(math.isfinite, point)):
        raise ValueError("must be two finite numbers, [x, y]")
    return point


def _check_box(box: list[float]) -> list[float]:
    if len(box) != 4:
        raise ValueError("must be four numbers, [x1, y1, x2, y2]")
    x1, y1, x2, y2 = box
    if not all(map(math.isfinite, box)):
        raise ValueError("must be finite numbers, not NaN or infinity")
    if x2 < x1 or y2 < y1:
        raise ValueError("is reversed: it must be [x1, y1, x2, y2] with x1 < x2 and y1 < y2, not [x, y, w, h]")
    if x2 == x1 or y2 == y1:
        raise ValueError("is empty: its width or height is 0")
    return box


ImageFile = Annotated[
    StrictBytes, BeforeValidator(_from_base64), WithJsonSchema({"type": "string", "contentEncoding": "base64"})
]
Label = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_CHARS), AfterValidator(_check_text)]
Action = Annotated[Label, AfterValidator(_check_action)]
SetName = Annotated[Label, AfterValidator(_check_name)]
Box = Annotated[
    list[StrictFloat],
    Field(fail_fast=True, json_schema_extra={"minItems": 4, "maxItems": 4}),
    AfterValidator(_check_box),
]
Point = Annotated[
    list[StrictFloat],
    Field(fail_fast=True, json_schema_extra={"minItems": 2, "maxItems": 2}),
    AfterValidator(_check_point),
]
Threshold = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_boolean)]
ResultLimit = Annotated[int, Field(ge=1, le=MAX_DETECTIONS), BeforeValidator(_not_boolean)]
