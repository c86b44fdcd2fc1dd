"""Where images are decoded: beside the model, with a lane for giants so that they hold up nobody else."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from lookalike.models.images.decoding import open_image
from lookalike.models.images.limits import ImageError, TooManyPixels, UnknownFormat
from lookalike.service.runtime.worker import aside
from lookalike.service.schema.errors import InvalidRequest, TooLarge, UnsupportedMedia

GIANT_PIXELS = 16_000_000
REFUSALS = {ImageError: InvalidRequest, TooManyPixels: TooLarge, UnknownFormat: UnsupportedMedia}

# One thread each, which bounds the pixels in memory. Decoding an ordinary photo is far quicker than the network.
_ORDINARY, _GIANTS = (ThreadPoolExecutor(1, thread_name_prefix=name) for name in ("decode", "decode-giant"))


def decode_aside[T](data: bytes, max_pixels: int, decode: Callable[[], T]) -> T:
    """`decode` reads `data`. It should also shrink the picture, so that full-size pixels never wait in a queue."""
    is_giant = GIANT_PIXELS < aside(_ORDINARY, "decode", lambda: _declared_pixels(data)) <= max_pixels
    try:
        return aside(_GIANTS if is_giant else _ORDINARY, "decode", decode)
    except ImageError as error:
        raise REFUSALS[type(error)](str(error)) from error


def _declared_pixels(data: bytes) -> int:
    try:
        width, height = open_image(data).size
    except Exception:  # the decoder is about to meet the same error, and words it for the caller
        return 0
    return width * height
