"""Box conventions. Inside the networks a box is (cx, cy, w, h), as a fraction of the image."""

import torch
from torch import Tensor


def cxcywh_to_xyxy(boxes: Tensor) -> Tensor:
    centre, size = boxes[..., :2], boxes[..., 2:]
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def cell_centres(count: int, device: torch.device) -> Tensor:
    """The centres of `count` equal cells along an axis of length 1."""
    return (torch.arange(count, device=device) + 0.5) / count


def cell_size(map_BHWC: Tensor) -> Tensor:
    """The (w, h) of one cell of a feature map."""
    one = map_BHWC.new_ones(1, dtype=torch.float32)
    return torch.cat([one / map_BHWC.shape[2], one / map_BHWC.shape[1]])


def boxes_on_cells(map_BHWC: Tensor, size_wh: Tensor) -> Tensor:
    """[H * W, 4]: a box of the given size centred on each cell of a feature map, row by row."""
    height, width = map_BHWC.shape[1:3]
    x_HW = cell_centres(width, map_BHWC.device).expand(height, width)
    y_HW = cell_centres(height, map_BHWC.device)[:, None].expand(height, width)
    centre_T2 = torch.stack([x_HW, y_HW], -1).flatten(0, 1)
    return torch.cat([centre_T2, size_wh.expand_as(centre_T2)], -1)


def move_in_logit_space(boxes: Tensor, delta: Tensor) -> Tensor:
    """DINO's box update."""
    return (boxes.logit(eps=1e-3) + delta.float()).sigmoid()


def move_relative_to_size(boxes: Tensor, delta: Tensor) -> Tensor:
    """Shift by a fraction of the box's size and rescale it, so that one update suits every scale."""
    delta = delta.float()
    centre = boxes[..., :2] + 0.5 * delta[..., :2] * boxes[..., 2:]
    size = boxes[..., 2:] * delta[..., 2:].clamp(-4, 4).exp()
    return torch.cat([centre, size.clamp(1e-3, 1.5)], -1)
