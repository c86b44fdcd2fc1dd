"""Which images are refused. Imports nothing, since the settings read it."""

MAX_IMAGE_PIXELS = 110_000_000
"""Above a 108-megapixel phone photo."""


class ImageError(ValueError):
    """The file cannot be decoded. The message is for whoever sent it."""


class TooManyPixels(ImageError):
    pass


class UnknownFormat(ImageError):
    pass
