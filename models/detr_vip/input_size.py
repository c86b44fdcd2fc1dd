"""The size at which the network sees an image. Imports no torch."""

import math

from lookalike.models.detr_vip.config import DetrVipConfig

INPUT_SIDE_RANGE = (0.8, 1.1)
"""The network sees an image at `input_scale`, unless its side would leave this range of `image_side`."""


def input_pixels(config: DetrVipConfig) -> tuple[int, int]:
    """The least and the most pixels that the network is given."""
    least, most = (round((factor * config.image_side) ** 2) for factor in INPUT_SIDE_RANGE)
    return least, most


def input_size_wh(width: int, height: int, config: DetrVipConfig) -> tuple[int, int]:
    """The size at which the network sees an image. The aspect ratio is kept, up to a long, thin strip."""
    least, most = input_pixels(config)
    # Photos are sized by their long side, so a wide one gets as many cells as a 4:3 one of that length.
    area = max(width * height, 3 / 4 * max(width, height) ** 2)
    cells = min(max(area * config.input_scale**2, least), most) / config.size_step**2
    narrowest = min(4, math.sqrt(cells))
    columns, rows = (
        min(max(math.sqrt(cells * ratio), narrowest), cells / narrowest) for ratio in (width / height, height / width)
    )
    return round(columns) * config.size_step, round(rows) * config.size_step
