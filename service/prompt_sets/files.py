"""A prompt set as one file: its source images and boxes, and nothing that depends on a model."""

import base64
import json
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from lookalike.quoting import quoted
from lookalike.service.prompt_sets.store.records import MARK_LISTS, by_image, marks
from lookalike.service.prompt_sets.store.rules import (
    MAX_COMPLETE_IMAGES_PER_SET,
    MAX_EXAMPLES_PER_SET,
    MAX_INTERACTIONS_PER_SET,
)
from lookalike.service.schema.errors import InvalidRequest, TooLarge
from lookalike.service.schema.json_text import parse_json_object
from lookalike.service.schema.messages import (
    ClassNames,
    CompleteImage,
    Example,
    ExampleImage,
    InteractionExample,
    Message,
    PromptSet,
    ThresholdsByLabel,
)

FORMAT, FORMAT_VERSION = "lookalike-prompt-set", 3
"""Format 2 adds `thresholds` and `interactions`, and 3 `classes`, `scope` and `complete`. All have defaults."""
MAX_IMAGES = MAX_EXAMPLES_PER_SET + MAX_INTERACTIONS_PER_SET + MAX_COMPLETE_IMAGES_PER_SET
ENVELOPE_BYTES = 4096
"""Left free for the form or the gRPC message that an import puts round the file."""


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


def set_file_parts(prompt_set: PromptSet, image: Callable[[str], bytes]) -> Iterator[bytes]:
    """`image` gives a source image by its SHA-256. Each takes one line."""
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "name": prompt_set.name, "version": prompt_set.version}
    yield (
        json.dumps(head | prompt_set.model_dump(include={"classes", "thresholds"})).removesuffix("}").encode()
        + b', "images": ['
    )
    for index, (sha256, on_image) in enumerate(by_image(marks(prompt_set)).items()):
        drawn: dict[str, Any] = {"complete": False, "examples": [], "interactions": []}
        for mark in on_image:
            if isinstance(mark, CompleteImage):
                drawn["complete"] = True
            else:
                drawn[MARK_LISTS[type(mark)]].append(mark.model_dump(exclude={"id", "image_sha256"}))
        comma, boxes = b"," if index else b"", json.dumps(drawn).removesuffix("}").encode()
        yield b'%s\n%s, "image": "%s"}' % (comma, boxes, base64.b64encode(image(sha256)))
    yield b"\n]}\n"


def write_set_file(prompt_set: PromptSet, image: Callable[[str], bytes], max_request_bytes: int) -> bytes:
    """Refuses to write a file that the same service could not import in one request."""
    parts, size = [], ENVELOPE_BYTES
    for part in set_file_parts(prompt_set, image):
        parts.append(part)
        size += len(part)
        if size > max_request_bytes:
            raise TooLarge(
                f"the file of prompt set {quoted(prompt_set.name)} would be over the limit of {max_request_bytes:,} "
                "bytes on a request; use `lookalike prompts export`, which has no such limit, or raise "
                "--max-request-bytes"
            )
    return b"".join(parts)
