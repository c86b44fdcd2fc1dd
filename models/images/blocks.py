"""Work on a picture a part at a time, so that its intermediate copies stay small however large it is."""

from collections.abc import Iterator

from PIL import Image

BLOCK_PIXELS = 2**16

Block = tuple[int, int, int, int]


def blocks(image: Image.Image) -> Iterator[Block]:
    columns = min(image.width, BLOCK_PIXELS)
    rows = BLOCK_PIXELS // columns
    for y in range(0, image.height, rows):
        for x in range(0, image.width, columns):
            yield x, y, min(x + columns, image.width), min(y + rows, image.height)
