"""Dividing a prompt set's images among requests, so that a set may be larger than any one of them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from lookalike.client.inputs import plain
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import MAX_EXAMPLES_PER_IMAGE, MAX_IMAGES_PER_REQUEST, MAX_INTERACTIONS_PER_IMAGE
from lookalike.service.schema.operations import Fields
from lookalike.service.schema.set_file import SetFileImage

BATCH_BYTES = 64 * 2**20
"""As base64, this fits a server's default limit on a request."""
IMAGE_PLACE = re.compile(r"^images\[(?P<image>\d+)\](?:\.(?P<list>examples|interactions)\[(?P<item>\d+)\])?")
"""How an error's `field`, or a warning, starts if it is about an image."""


@dataclass
class Batch:
    images: list[Fields] = field(default_factory=list)
    sources: list[tuple[int, dict[str, int]]] = field(default_factory=list)
    """Of each entry: its image's index among the caller's, and where each of its lists starts in that image's."""
    is_last: bool = False

    def renumbered(self, text: str) -> str:
        """From a place in this request to the place in what the caller gave."""

        def callers(place: re.Match[str]) -> str:
            index, starts = self.sources[int(place["image"])]
            name = place["list"]
            return f"images[{index}]" + (f".{name}[{starts[name] + int(place['item'])}]" if name else "")

        return IMAGE_PLACE.sub(callers, text)


def in_batches(images: Iterable[object], *, compress: bool) -> Iterator[Batch]:
    """At least one. Each file is read only when its batch is wanted."""
    batch, size = Batch(), 0
    for index, given in enumerate(images):
        image = _checked(given, f"images[{index}]", compress)
        for part, starts in _parts(image):
            if batch.images and (size + len(image.image) > BATCH_BYTES or len(batch.images) == MAX_IMAGES_PER_REQUEST):
                yield batch
                batch, size = Batch(), 0
            batch.images.append(part)
            batch.sources.append((index, starts))
            size += len(image.image)
    batch.is_last = True
    yield batch


def _checked(given: object, place: str, compress: bool) -> SetFileImage:
    try:
        return SetFileImage.parse(plain(given, compress=compress))
    except InvalidRequest as error:
        error.field = f"{place}.{error.field}" if error.field else place
        raise


def _parts(image: SetFileImage) -> Iterator[tuple[Fields, dict[str, int]]]:
    """An image with more marks than one entry may have is sent again. The store keeps it once."""
    whole, limits = image.model_dump(), {"examples": MAX_EXAMPLES_PER_IMAGE, "interactions": MAX_INTERACTIONS_PER_IMAGE}
    for part in count():
        starts = {name: part * limit for name, limit in limits.items()}
        lists = {name: whole[name][starts[name] :][:limit] for name, limit in limits.items()}
        is_last = all(len(whole[name]) <= starts[name] + limit for name, limit in limits.items())
        yield (whole if is_last else {"image": image.image}) | lists, starts
        if is_last:
            return
