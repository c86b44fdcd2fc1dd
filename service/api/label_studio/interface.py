"""What a project's labelling interface, which is XML, says about its image and its boxes."""

from typing import NamedTuple, Self
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from lookalike.service.api.label_studio.regions import Control
from lookalike.service.schema.errors import InvalidRequest

MAX_INTERFACE_CHARS = 1_000_000


class Interface(NamedTuple):
    control: Control
    image_key: str
    """In a task's `data`."""
    labels: frozenset[str]
    """As results spell them."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > MAX_INTERFACE_CHARS:
            raise InvalidRequest(f"the interface has {len(text):,} characters; the limit is {MAX_INTERFACE_CHARS:,}")
        try:
            view = ElementTree.fromstring(text.strip())
        except (ParseError, ValueError) as error:
            raise InvalidRequest(f"the labelling interface is not valid XML: {error}") from error
        images = {each.get("name"): each.get("value", "") for each in _tags(view, "image")}
        for tag in _tags(view, "rectanglelabels"):
            if (value := images.get(to_name := tag.get("toName", ""), "")).startswith("$"):
                labels = frozenset(each.get("alias") or each.get("value", "") for each in _tags(tag, "label"))
                if not labels:  # every annotation would pass for an image with nothing in it
                    raise InvalidRequest("the labelling interface must list its labels in <RectangleLabels>")
                return cls(Control(tag.get("name", ""), to_name), value[1:], labels)
        raise InvalidRequest('the labelling interface needs <RectangleLabels> for an <Image value="$...">')


def _tags(parent: Element, name: str) -> list[Element]:
    return [each for each in parent.iter() if each.tag.lower() == name]
