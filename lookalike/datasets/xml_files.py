"""Reading users' XML."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree


def parse_xml(file: Path) -> Element:
    try:
        return ElementTree.fromstring(file.read_bytes().lstrip())
    except ParseError as error:
        raise ValueError(f"it is not valid XML: {error}") from error


def root_tag(file: Path) -> str:
    """Without reading it all, and whether or not it is valid. Any other kind of file has none."""
    if file.suffix.lower() != ".xml" or not file.is_file():
        return ""
    with file.open("rb") as opened:
        start = opened.read(4096).replace(b"\0", b"")  # which UTF-16 has between the letters
    return tag[1].decode() if (tag := re.search(rb"<(\w+)", re.sub(rb"(?s)<!--.*?-->", b"", start))) else ""
