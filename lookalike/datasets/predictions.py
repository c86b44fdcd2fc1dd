"""What a format is written from."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pydantic_core import to_json

if TYPE_CHECKING:
    from lookalike.service.schema.messages import DetectResponse

Files = Iterator[tuple[str, Iterable[str]]]
"""Each file's path in the output folder, and its text in pieces. The files that a reader starts from come first."""


class Entry(NamedTuple):
    source: str
    """The user's file."""
    name: str
    """What labels call it."""
    result: DetectResponse


class Predictions(NamedTuple):
    classes: Sequence[str]
    entries: Callable[[], Iterable[Entry]]
    """In order of name. They are read anew for each pass, since a large folder's results do not fit in memory."""
    image_url: str
    """What goes before a name in the image's URL."""


def xml_safe(label: str) -> str:
    """XML has no way to hold U+FFFE or U+FFFF, so they are spelt out, which keeps different labels apart."""
    return re.sub("[\ufffe\uffff]", lambda match: f"U+{ord(match[0]):X}", label)


def json_list(items: Iterable[object]) -> Iterator[str]:
    """One item to a line, in ASCII, since readers on Windows often take no other encoding."""
    yield "["
    for index, item in enumerate(items):
        yield ("," if index else "") + "\n" + to_json(item, ensure_ascii=True).decode()
    yield "\n]"
