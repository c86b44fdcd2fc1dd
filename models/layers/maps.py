"""Feature maps. They are kept channels-last, so that a map and its list of tokens share their memory."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def channels_first(map_BHWC: Tensor) -> Tensor:
    return map_BHWC.permute(0, 3, 1, 2)


def channels_last(map_BCHW: Tensor) -> Tensor:
    return map_BCHW.permute(0, 2, 3, 1)


def upsample_twofold(map_BHWC: Tensor) -> Tensor:
    return channels_last(F.interpolate(channels_first(map_BHWC), scale_factor=2, mode="bilinear"))


def maps_to_tokens(maps: Sequence[Tensor]) -> Tensor:
    """[B, T, C]: the cells of every map, row by row and map after map."""
    return torch.cat([map_BHWC.flatten(1, 2) for map_BHWC in maps], 1)


def tokens_to_maps(tokens_BTC: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    """The inverse of `maps_to_tokens`, for maps with the sizes of those in `like`."""
    sizes = [map_BHWC.shape[1:3] for map_BHWC in like]
    parts = tokens_BTC.split([height * width for height, width in sizes], 1) if len(sizes) > 1 else [tokens_BTC]
    return [part.unflatten(1, size) for part, size in zip(parts, sizes, strict=True)]


def take(rows_BTC: Tensor, index_BQ: Tensor) -> Tensor:
    """[B, Q, C]: the chosen rows of each image."""
    batch, count = rows_BTC.shape[:2]
    first_row_B1 = torch.arange(batch, device=index_BQ.device)[:, None] * count
    return F.embedding(index_BQ + first_row_B1, rows_BTC.flatten(0, 1))
