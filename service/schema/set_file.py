"""A prompt set as one file: its source images and boxes, and nothing that depends on a model."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from lookalike.quoting import quoted
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.json_text import parse_json_object
from lookalike.service.schema.messages import (
    MAX_COMPLETE_IMAGES_PER_SET,
    MAX_EXAMPLES_PER_SET,
    MAX_INTERACTIONS_PER_SET,
    ClassNames,
    Example,
    ExampleImage,
    InteractionExample,
    Message,
    ThresholdsByLabel,
)

FORMAT, FORMAT_VERSION = "lookalike-prompt-set", 3
"""Format 2 adds `thresholds` and `interactions`, and 3 `classes`, `scope` and `complete`. All have defaults."""
MAX_IMAGES = MAX_EXAMPLES_PER_SET + MAX_INTERACTIONS_PER_SET + MAX_COMPLETE_IMAGES_PER_SET


class SetFileImage(ExampleImage):
    # Additions may have given one image more examples than one request can.
    examples: list[Example] = Field([], max_length=MAX_EXAMPLES_PER_SET, fail_fast=True)
    interactions: list[InteractionExample] = Field([], max_length=MAX_INTERACTIONS_PER_SET, fail_fast=True)


class SetFile(Message):
    format: str
    format_version: int
    name: str | None = None
    """Of the set that was exported. An import takes its name from the request."""
    version: int | None = None
    classes: ClassNames = Field([])
    thresholds: ThresholdsByLabel = Field({})
    images: Annotated[list[SetFileImage], Field(max_length=MAX_IMAGES, fail_fast=True)]

    @model_validator(mode="after")
    def _check_totals(self) -> Self:
        for noun, total, limit in (
            ("examples", sum(len(image.examples) + len(image.clicks) for image in self.images), MAX_EXAMPLES_PER_SET),
            ("interactions", sum(len(image.interactions) for image in self.images), MAX_INTERACTIONS_PER_SET),
        ):
            if total > limit:
                raise ValueError(f"the file has {total:,} {noun}; the limit is {limit:,}")
        return self


def read_set_file(data: str | bytes) -> SetFile:
    fields = parse_json_object(data, "the file")
    if fields.get("format") != FORMAT:
        raise InvalidRequest(f"the file is not an exported prompt set: its `format` is not {FORMAT!r}")
    if (found := fields.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InvalidRequest(
            f"the file has {quoted(found)}, and this release reads up to {FORMAT_VERSION}. "
            "If a later release wrote it, upgrade Lookalike",
            field="format_version",
        )
    return SetFile.parse(fields)
