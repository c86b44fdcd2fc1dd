"""How far apart two boxes are. Boxes are normalised (cx, cy, w, h), and the two sides broadcast."""

from typing import NamedTuple

import torch
from torch import Tensor

from lookalike.models.boxes import cxcywh_to_xyxy


class BoxDistance(NamedTuple):
    l1: Tensor
    iou: Tensor
    giou: Tensor


def box_distance(first: Tensor, second: Tensor) -> BoxDistance:
    """`second` must have an area."""
    (low_a, high_a), (low_b, high_b) = (cxcywh_to_xyxy(boxes).chunk(2, -1) for boxes in (first, second))
    shared = _area((torch.minimum(high_a, high_b) - torch.maximum(low_a, low_b)).clamp(min=0))
    union = _area(first[..., 2:]) + _area(second[..., 2:]) - shared
    hull = _area(torch.maximum(high_a, high_b) - torch.minimum(low_a, low_b))
    return BoxDistance((first - second).abs().sum(-1), shared / union, shared / union - (hull - union) / hull)


def _area(size_wh: Tensor) -> Tensor:
    return size_wh[..., 0] * size_wh[..., 1]
