"""Multi-scale deformable attention (Zhu et al. 2021).

Dimensions: B images, Q queries, M heads, C channels a head, L levels, P points, H and W a level's size.
"""

import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

DeformableOperation = Callable[[Sequence[Tensor], Tensor, Tensor], Tensor]
"""(a [B, H, W, M, C] map for each level, locations [B, Q, M, L, P, 2], weights [B, Q, M, L, P]) -> [B, Q, M * C].

A location is (x, y) as a fraction of the image. It is read bilinearly at `location * size - 0.5`, as zero outside.
"""


def sample_with_grids(values: Sequence[Tensor], location_BQMLP2: Tensor, weight_BQMLP: Tensor) -> Tensor:
    """The reference `DeformableOperation`."""
    batch, queries = weight_BQMLP.shape[:2]
    # Heads join the batch, since each samples at its own locations.
    grid = (2 * location_BQMLP2 - 1).transpose(1, 2).flatten(0, 1)
    weight = weight_BQMLP.transpose(1, 2).flatten(0, 1)
    sums = []
    for level, value_BHWMC in enumerate(values):
        planes = value_BHWMC.permute(0, 3, 4, 1, 2).flatten(0, 1).float()
        sampled = F.grid_sample(planes, grid[:, :, level], align_corners=False)  # [B * M, C, Q, P]
        sums.append((sampled * weight[:, None, :, level]).sum(-1))
    return sum(sums[1:], sums[0]).reshape(batch, -1, queries).mT


def sample_with_gathers(values: Sequence[Tensor], location_BQMLP2: Tensor, weight_BQMLP: Tensor) -> Tensor:
    """The `DeformableOperation` of exported graphs: it reads rows in place, where grids need every map transposed."""
    batch, _, heads = weight_BQMLP.shape[:3]
    device = weight_BQMLP.device
    sums = []
    for level, value_BHWMC in enumerate(values):
        height, width = value_BHWMC.shape[1:3]
        x, x_weight = _neighbours(location_BQMLP2[:, :, :, level, :, 0], width)
        y, y_weight = _neighbours(location_BQMLP2[:, :, :, level, :, 1], height)
        weight_BQMP = weight_BQMLP[:, :, :, level]
        image = torch.arange(batch, device=device)[:, None, None, None]
        head = torch.arange(heads, device=device)[:, None]
        corners = [(j, i) for j in (0, 1) for i in (0, 1)]
        cell = torch.cat([y[j] * width + x[i] for j, i in corners], -1)  # [B, Q, M, 4 * P]
        share = torch.cat([weight_BQMP * y_weight[j] * x_weight[i] for j, i in corners], -1)
        rows = F.embedding((image * (height * width) + cell.long()) * heads + head, value_BHWMC.flatten(0, 3))
        sums.append((share[..., None, :] @ rows.float()).flatten(2))
    return sum(sums[1:], sums[0])


def _neighbours(location: Tensor, size: int) -> tuple[list[Tensor], list[Tensor]]:
    """The cells on either side of a location along one axis, and their weights, which are zero outside the map."""
    position = location * size - 0.5
    low = position.floor()
    cells = [(low + step).clamp(min=0).clamp(max=size - 1) for step in (0, 1)]
    weights = [(1 - position + low) * (cells[0] == low), (position - low) * (cells[1] == low + 1)]
    return cells, weights


class DeformableAttention(nn.Module):
    """Each query reads a few points round its box on every level."""

    def __init__(self, width: int, heads: int, levels: int, points: int) -> None:
        super().__init__()
        self.heads, self.levels, self.points = heads, levels, points
        self.operation: DeformableOperation = sample_with_grids
        self.offset = nn.Linear(width, heads * levels * points * 2)
        self.weight = nn.Linear(width, heads * levels * points)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

        # At first each head looks along its own direction, one step further with each point.
        angle_M = torch.arange(heads) * 2 * math.pi / heads
        direction_M2 = torch.stack([angle_M.cos(), angle_M.sin()], -1)
        direction_M2 = direction_M2 / direction_M2.abs().amax(-1, keepdim=True)
        offset_M1P2 = direction_M2[:, None, None] * torch.arange(1, points + 1)[:, None]
        self.offset.bias.data.copy_(offset_M1P2.expand(-1, levels, -1, -1).flatten())
        for zeroed in (self.offset.weight, self.weight.weight, self.weight.bias):
            nn.init.zeros_(zeroed)

    def forward(self, query_BQD: Tensor, box_BQL4: Tensor, maps: Sequence[Tensor]) -> Tensor:
        """`box_BQL4` may broadcast. An offset of `points` reaches the edge of the box."""
        shape = (self.heads, self.levels, self.points)
        offset_BQMLP2 = self.offset(query_BQD).float().unflatten(-1, (*shape, 2))
        box = box_BQL4[:, :, None, :, None]
        location_BQMLP2 = box[..., :2] + offset_BQMLP2 * (box[..., 2:] / (2 * self.points))
        weight_BQMLP = (
            self.weight(query_BQD).float().unflatten(-1, (self.heads, -1)).softmax(-1).unflatten(-1, shape[1:])
        )
        values = [self.value(map_BHWD).unflatten(-1, (self.heads, -1)) for map_BHWD in maps]
        return self.output(self.operation(values, location_BQMLP2, weight_BQMLP))


def use_operation(network: nn.Module, operation: DeformableOperation) -> None:
    """Make every deformable attention in `network` sample with `operation`."""
    for module in network.modules():
        if isinstance(module, DeformableAttention):
            module.operation = operation
