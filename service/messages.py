"""The requests and replies of the service layer. REST and gRPC both translate to these."""

import base64
import binascii
import math
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictBytes,
    StrictFloat,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from lookalike.service.errors import InvalidRequest, describe

MAX_TEXT_CHARS = 200
MAX_EXAMPLES_PER_IMAGE = 2_000
MAX_LABELS_PER_DETECTION = 100
"""Of `examples` in a detection request, where each label costs a pass of the network's head."""
MAX_IMAGES_PER_REQUEST = 256
MAX_DETECTIONS = 100_000
MAX_VALUES = 1_000_000
"""In one JSON body or gRPC message. Parsed values take far more memory than their bytes. A full prompt set fits."""

_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")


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
    except (binascii.Error, UnicodeError):
        raise ValueError("must be the file's content in base64, or an upload (curl -F image=@photo.jpg)") from None


def _check_text(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("must not hold control characters")
    return text


def check_distinct_labels(labels: Iterable[str]) -> None:
    """Labels come back exactly as they were given, so two that only look the same would split a count unseen."""
    spellings: dict[str, str] = {}
    for label in labels:
        other = spellings.setdefault(" ".join(unicodedata.normalize("NFC", label).split()), label)
        if other != label:
            raise InvalidRequest(
                f"the labels {other!a} and {label!a} differ only in spaces or in how accents are stored; use one"
            )


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _check_name(name: str) -> str:
    if "/" in name or name in (".", ".."):
        raise ValueError("must be one segment of a URL's path: no '/', and not '.' or '..'")
    return name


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
SetName = Annotated[Label, AfterValidator(_check_name)]
Box = Annotated[
    list[StrictFloat],
    Field(fail_fast=True, json_schema_extra={"minItems": 4, "maxItems": 4}),
    AfterValidator(_check_box),
]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InvalidRequest(describe(error)) from None


class Example(Message):
    label: Label = "object"
    box: Box
    """[x1, y1, x2, y2] in pixels of the upright image. Any part outside the image is clipped."""
    negative: StrictBool = False
    """True for a thing that must not be found under this label; under any label, if no positive example has it."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, fields: object) -> object:
        return (
            {name: value for name, value in fields.items() if value is not None} if isinstance(fields, dict) else fields
        )


class DetectRequest(Message):
    image: ImageFile
    examples: Annotated[list[Example], Field(max_length=MAX_EXAMPLES_PER_IMAGE, fail_fast=True)] | None = None
    """Boxes drawn on this image."""
    prompt_set: SetName | None = None
    """The name of a stored set of examples."""
    threshold: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_boolean)] | None = None
    """The lowest score to return."""
    max_detections: Annotated[int, Field(ge=1, le=MAX_DETECTIONS), BeforeValidator(_not_boolean)] | None = None

    @model_validator(mode="after")
    def _check_prompts(self) -> Self:
        labels = {example.label for example in self.examples or [] if not example.negative}
        if not labels and self.prompt_set is None:
            raise ValueError("nothing to look for: give `examples` with one that is not negative, or a `prompt_set`")
        if len(labels) > MAX_LABELS_PER_DETECTION:
            raise ValueError(
                f"examples: {len(labels)} different labels; the limit is {MAX_LABELS_PER_DETECTION}. "
                "Store them as a prompt set instead"
            )
        return self


class Detection(Message):
    label: str
    score: float
    box: list[float]
    """[x1, y1, x2, y2] in pixels of the upright image."""


class DetectResponse(Message):
    width: int
    height: int
    detections: list[Detection]
    """Best first."""
    counts: dict[str, int]
    """The number of `detections` for each label that was looked for."""
    truncated: bool
    """True if a cap was reached, so that `counts` may be too low. `warnings` names the cap."""
    warnings: list[str]
    model: str
    threshold: float
    prompt_set_version: int | None


class ExampleImage(Message):
    image: ImageFile
    examples: Annotated[list[Example], Field(min_length=1, max_length=MAX_EXAMPLES_PER_IMAGE, fail_fast=True)]


class ExampleImages(Message):
    images: Annotated[list[ExampleImage], Field(min_length=1, max_length=MAX_IMAGES_PER_REQUEST, fail_fast=True)]


class SetReference(Message):
    name: SetName


class StoredExample(Message):
    id: str
    label: str
    box: list[float]
    negative: bool
    image_sha256: str
    """Of the file that the box was drawn on."""


class PromptSet(Message):
    name: str
    version: int
    """Starts at 1 and goes up with each change."""
    examples: list[StoredExample]


class PromptSetSummary(Message):
    name: str
    version: int
    example_count: int


class PromptSetList(Message):
    prompt_sets: list[PromptSetSummary]
