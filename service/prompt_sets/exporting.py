"""Writing a prompt set as one file."""

import base64
import json
from collections.abc import Callable, Iterator
from typing import Any

from lookalike.quoting import quoted
from lookalike.service.prompt_sets.store.records import MARK_LISTS, by_image, marks
from lookalike.service.schema.errors import TooLarge
from lookalike.service.schema.messages import (
    CompleteImage,
    PromptSet,
)
from lookalike.service.schema.set_file import FORMAT, FORMAT_VERSION

ENVELOPE_BYTES = 4096
"""Left free for the form or the gRPC message that an import puts round the file."""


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
