"""Dividing a prompt set's images among requests, so that a set may be larger than any one of them."""

from collections.abc import Iterable, Iterator

from lookalike.client.inputs import ExampleImageFields
from lookalike.service.schema.messages import MAX_EXAMPLES_PER_IMAGE, MAX_IMAGES_PER_REQUEST, MAX_INTERACTIONS_PER_IMAGE
from lookalike.service.settings import MIB

LOT_BYTES = 64 * MIB
"""As base64, this fits a server's default limit on a request."""


def in_lots(images: Iterable[tuple[ExampleImageFields, int]]) -> list[list[ExampleImageFields]]:
    """Each image comes with the size of its file."""
    lots, size = [list[ExampleImageFields]()], 0
    for image, file_bytes in images:
        for part in _parts(image):
            if lots[-1] and (size + file_bytes > LOT_BYTES or len(lots[-1]) == MAX_IMAGES_PER_REQUEST):
                lots.append([])
                size = 0
            lots[-1].append(part)
            size += file_bytes
    return lots


def _parts(image: ExampleImageFields) -> Iterator[ExampleImageFields]:
    """An image with more marks than one entry may have is sent again. The store keeps it once."""
    examples, interactions, clicks = image.get("examples", []), image.get("interactions", []), image.get("clicks", [])
    complete = image.get("complete", False)
    while examples or interactions or clicks or complete:
        yield {
            "image": image["image"],
            "examples": examples[:MAX_EXAMPLES_PER_IMAGE],
            "interactions": interactions[:MAX_INTERACTIONS_PER_IMAGE],
            "clicks": clicks,
            "complete": complete,
        }
        examples, clicks, complete = examples[MAX_EXAMPLES_PER_IMAGE:], [], False
        interactions = interactions[MAX_INTERACTIONS_PER_IMAGE:]
