"""A prompt set as one file: its source images and boxes, and nothing that depends on a model."""

import base64
import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from lookalike.service.errors import InvalidRequest, TooLarge, quoted
from lookalike.service.json_text import parse_json_object
from lookalike.service.messages import Example, ExampleImage, Message, PromptSet, StoredExample
from lookalike.service.store.records import MAX_EXAMPLES_PER_SET

FORMAT, FORMAT_VERSION = "lookalike-prompt-set", 1
ENVELOPE_BYTES = 4096
"""Left free for the form or the gRPC message that an import puts round the file."""


class SetFileImage(ExampleImage):
    # Additions may have given one image more examples than one request can.
    examples: Annotated[list[Example], Field(min_length=1, max_length=MAX_EXAMPLES_PER_SET, fail_fast=True)]


class SetFile(Message):
    format: str
    format_version: int
    name: str | None = None
    """Of the set that was exported. An import takes its name from the request."""
    version: int | None = None
    images: Annotated[list[SetFileImage], Field(max_length=MAX_EXAMPLES_PER_SET, fail_fast=True)]

    @model_validator(mode="after")
    def _check_total(self) -> Self:
        if (total := sum(len(image.examples) for image in self.images)) > MAX_EXAMPLES_PER_SET:
            raise ValueError(f"the file has {total:,} examples; the limit is {MAX_EXAMPLES_PER_SET:,}")
        return self


def read_set_file(data: str | bytes) -> SetFile:
    fields = parse_json_object(data, "the file")
    if fields.get("format") != FORMAT:
        raise InvalidRequest(f"the file is not an exported prompt set: its `format` is not {FORMAT!r}")
    if (found := fields.get("format_version")) != FORMAT_VERSION:
        raise InvalidRequest(
            f"format_version: the file has {quoted(found)}, and this release reads {FORMAT_VERSION}. "
            "If a later release wrote it, upgrade Lookalike"
        )
    return SetFile.parse(fields)


def write_set_file(
    prompt_set: PromptSet, images: Iterable[tuple[bytes, Sequence[StoredExample]]], max_request_bytes: int
) -> bytes:
    """Refuses to write a file that the same service could not import. Each image takes one line."""
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "name": prompt_set.name, "version": prompt_set.version}
    parts = [json.dumps(head).removesuffix("}").encode() + b', "images": [']
    size = len(parts[0]) + ENVELOPE_BYTES
    for data, examples in images:
        boxes = json.dumps([example.model_dump(include=set(Example.model_fields)) for example in examples]).encode()
        comma = b"," if len(parts) > 1 else b""
        parts.append(b'%s\n{"examples": %s, "image": "%s"}' % (comma, boxes, base64.b64encode(data)))
        size += len(parts[-1])
        if size > max_request_bytes:
            raise TooLarge(
                f"the file of prompt set {quoted(prompt_set.name)} would be over the limit of "
                f"{max_request_bytes:,} bytes on an import; raise --max-request-bytes"
            )
    return b"".join([*parts, b"\n]}\n"])
