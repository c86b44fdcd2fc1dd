"""The DINOv2 vision transformer (Oquab et al. 2024), frozen.

Written here rather than taken from transformers so that the exported graph takes any image size, and so that each
parameter keeps the name it has in the published weights file: the service binds that file to the graph by name.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.boxes import cell_centres
from lookalike.models.detr_vip.config import Dinov2Tower
from lookalike.models.layers.attention import attend

NORM_EPSILON = 1e-6

type Attend = Callable[[Tensor, Tensor, Tensor, int], Tensor]
"""`attend`, or what stands in for it."""


def bicubic_matrix(size: int, source_size: int, device: torch.device) -> Tensor:
    """[size, source_size]: PyTorch's bicubic resampling of one axis as a matrix, since TensorRT has no cubic resize."""
    position = cell_centres(size, device) * source_size - 0.5
    taps = position.floor()[:, None] + torch.arange(-1, 3, device=device)
    distance = (position[:, None] - taps).abs()
    near = (1.25 * distance - 2.25) * distance * distance + 1
    far = ((-0.75 * distance + 3.75) * distance - 6) * distance + 3
    reads = taps.clamp(0, source_size - 1)[..., None] == torch.arange(source_size, device=device)
    return (torch.where(distance <= 1, near, far)[..., None] * reads).sum(1)


class Embeddings(nn.Module):
    def __init__(self, config: Dinov2Tower) -> None:
        super().__init__()
        self.trained_side = config.trained_side
        self.cls_token = nn.Parameter(torch.zeros(1, 1, config.width))
        self.position_embeddings = nn.Parameter(torch.randn(1, 1 + config.trained_side**2, config.width) * 0.02)
        self.patch_embeddings = nn.ModuleDict({"projection": nn.Conv2d(3, config.width, config.patch, config.patch)})

    def forward(self, pixels_B3HW: Tensor) -> Tensor:
        patches_BDHW = self.patch_embeddings["projection"](pixels_B3HW)
        batch, width, rows, columns = patches_BDHW.shape
        side, device = self.trained_side, pixels_B3HW.device
        position = bicubic_matrix(rows, side, device) @ self.position_embeddings[0, 1:].reshape(side, side * width)
        position_HWD = bicubic_matrix(columns, side, device) @ position.unflatten(1, (side, width))
        first_B1D = (self.cls_token + self.position_embeddings[:, :1]).expand(batch, -1, -1)
        return torch.cat([first_B1D, patches_BDHW.flatten(2).mT + position_HWD.flatten(0, 1)], 1)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention = nn.ModuleDict({name: nn.Linear(width, width) for name in ("query", "key", "value")})
        self.output = nn.ModuleDict({"dense": nn.Linear(width, width)})

    def forward(self, tokens_BTD: Tensor, attend: Attend) -> Tensor:
        query, key, value = (project(tokens_BTD) for project in self.attention.values())
        return self.output["dense"](attend(query, key, value, self.heads))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, NORM_EPSILON)
        self.attention = SelfAttention(width, heads)
        self.layer_scale1 = nn.ParameterDict({"lambda1": torch.ones(width)})
        self.norm2 = nn.LayerNorm(width, NORM_EPSILON)
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)})
        self.layer_scale2 = nn.ParameterDict({"lambda1": torch.ones(width)})

    def forward(self, tokens_BTD: Tensor, attend: Attend = attend) -> Tensor:
        tokens_BTD = tokens_BTD + self.attention(self.norm1(tokens_BTD), attend) * self.layer_scale1["lambda1"]
        hidden = F.gelu(self.mlp["fc1"](self.norm2(tokens_BTD)))
        return tokens_BTD + self.mlp["fc2"](hidden) * self.layer_scale2["lambda1"]


class Dinov2(nn.Module):
    def __init__(self, config: Dinov2Tower) -> None:
        super().__init__()
        self.config = config
        self.embeddings = Embeddings(config)
        self.encoder = nn.Module()
        self.encoder.layer = nn.ModuleList(Block(config.width, config.heads) for _ in range(max(config.taps)))
        self.layernorm = nn.LayerNorm(config.width, NORM_EPSILON)
        self.requires_grad_(False)

    @property
    def blocks(self) -> Iterable[Block]:
        return cast(Iterable[Block], self.encoder.layer)

    def forward(self, pixels_B3HW: Tensor) -> Sequence[Tensor]:
        """The patch tokens after each tapped block, through the final norm, as [B, H, W, D] maps."""
        grid = [side // self.config.patch for side in pixels_B3HW.shape[2:]]
        batch, width, windowed = pixels_B3HW.shape[0], self.config.width, self.config.windowed_blocks
        tokens_BTD, taps = self.embeddings(pixels_B3HW), []
        if windowed:
            tokens_BTD = to_windows(tokens_BTD, *grid)
        for depth, block in enumerate(self.blocks, 1):
            tokens_BTD = block(tokens_BTD.reshape(4 * batch if depth in windowed else batch, -1, width))
            if depth in self.config.taps:
                map_BHWD = from_windows(tokens_BTD, *grid) if windowed else tokens_BTD[:, 1:].unflatten(1, grid)
                taps.append(self.layernorm(map_BHWD))
        return taps


def to_windows(tokens_BTD: Tensor, rows: int, columns: int) -> Tensor:
    """[4 B, T, D]: the quarters of each image, each led by a copy of the class token."""
    batch, _, width = tokens_BTD.shape
    patches = tokens_BTD[:, 1:].reshape(2 * batch, rows // 2, 2, columns // 2, width).transpose(1, 2)
    first = tokens_BTD[:, None, :1].expand(-1, 4, -1, -1).flatten(0, 1)
    return torch.cat([first, patches.reshape(4 * batch, -1, width)], 1)


def from_windows(tokens_BTD: Tensor, rows: int, columns: int) -> Tensor:
    """[B, H, W, D]. The quarters may be apart, or joined end to end."""
    width = tokens_BTD.shape[-1]
    patches = tokens_BTD.reshape(-1, 1 + (rows // 2) * (columns // 2), width)[:, 1:]
    return patches.reshape(-1, 2, rows // 2, columns // 2, width).transpose(1, 2).reshape(-1, rows, columns, width)


class Adapters(nn.Module):
    """A low-rank change to each linear layer of a tower (Hu et al. 2022). Untrained, it is zero."""

    def __init__(self, tower: Dinov2) -> None:
        super().__init__()
        self.down, self.up, rank = nn.ParameterDict(), nn.ParameterDict(), tower.config.adapter_rank
        for name, layer in tower.named_modules():
            if rank and isinstance(layer, nn.Linear):
                key = f"{name}.weight".replace(".", "/")
                self.down[key] = torch.randn(rank, layer.in_features) / layer.in_features**0.5
                self.up[key] = torch.zeros(layer.out_features, rank)
        self.requires_grad_(False)
