"""Stage one, image -> features: a tower and the neck that brings its outputs to the model's width."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lookalike.models.detr_vip.config import DetrVipConfig, Dinov2Tower, SwinTower
from lookalike.models.detr_vip.tensors import ImageFeatures
from lookalike.models.layers.constants import constant
from lookalike.models.layers.maps import channels_last
from lookalike.models.layers.mlp import Mlp
from lookalike.models.towers.dinov2 import Adapters, Dinov2
from lookalike.models.towers.swin import build_swin

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


def normalise(rgb_BHW3: Tensor) -> Tensor:
    """uint8 images -> [B, 3, H, W] with ImageNet's statistics."""
    pixels_B3HW = rgb_BHW3.permute(0, 3, 1, 2).float()
    mean, std = (constant(values, pixels_B3HW)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_STD))
    return (pixels_B3HW - mean) / std


class PyramidTrunk(nn.Module):
    """The paper's: Swin's stages, and one coarser level made from the last of them."""

    def __init__(self, config: DetrVipConfig, tower: SwinTower) -> None:
        super().__init__()
        self.tower = build_swin(tower)
        channels = [tower.width * 2 ** (stage - 1) for stage in tower.stages]
        convolutions = [nn.Conv2d(count, config.width, 1) for count in channels]
        convolutions.append(nn.Conv2d(channels[-1], config.width, 3, stride=2, padding=1))
        self.neck = nn.ModuleList(nn.Sequential(conv, nn.GroupNorm(32, config.width)) for conv in convolutions)

    def forward(self, rgb_BHW3: Tensor) -> ImageFeatures:
        stages = self.tower(normalise(rgb_BHW3)).feature_maps
        sources = [*stages, stages[-1]]
        return ImageFeatures([channels_last(neck(source)) for neck, source in zip(self.neck, sources, strict=True)])


class CompactTrunk(nn.Module):
    """A frozen DINOv2 has one resolution. A light stem on the pixels adds a second level, twice as fine."""

    def __init__(self, config: DetrVipConfig, tower: Dinov2Tower) -> None:
        super().__init__()
        width, stem_width, stride = config.width, config.width // 4, tower.patch // 2
        self.tower = Dinov2(tower)
        self.adapters = Adapters(self.tower)  # `read_weights` has already added them to the tower
        self.neck = nn.Sequential(
            Mlp(len(tower.taps) * tower.width, 2 * width, width, activation=config.activation), nn.LayerNorm(width)
        )
        self.stem = nn.Sequential(
            nn.Conv2d(3, stem_width, stride, stride),
            nn.GroupNorm(8, stem_width),
            nn.GELU(),
            nn.Conv2d(stem_width, stem_width, 3, padding=1),
            nn.GroupNorm(8, stem_width),
            nn.GELU(),
            nn.Conv2d(stem_width, width, 1),
        )
        self.unfold = nn.Linear(width, 4 * width)
        self.fine_norm = nn.LayerNorm(width)
        # appearance is standardised by statistics of the training images. Its shallower half starts at half weight.
        self.look_mean = nn.Buffer(torch.zeros(config.appearance_width))
        self.look_std = nn.Buffer(torch.ones(config.appearance_width))
        self.look_log_gain = nn.Parameter(torch.cat([torch.full((tower.width,), -0.7), torch.zeros(tower.width)]))

    def forward(self, rgb_BHW3: Tensor) -> ImageFeatures:
        pixels_B3HW = normalise(rgb_BHW3)
        return self.from_taps(pixels_B3HW, self.tower(pixels_B3HW))

    def from_taps(self, pixels_B3HW: Tensor, taps: Sequence[Tensor]) -> ImageFeatures:
        """The trained part alone, so that training can keep the frozen tower's outputs."""
        coarse_BHWD = self.neck(torch.cat(list(taps), -1))
        batch, rows, columns, width = coarse_BHWD.shape
        # Each coarse cell unfolds into the 2 x 2 fine cells that it covers.
        unfolded = self.unfold(coarse_BHWD).unflatten(-1, (2, 2 * width)).transpose(2, 3)
        unfolded = unfolded.reshape(batch, 2 * rows, 2 * columns, width)
        fine_BHWD = self.fine_norm(channels_last(self.stem(pixels_B3HW)) + unfolded)
        appearance_BHWA = (torch.cat([taps[1], taps[3]], -1) - self.look_mean) * (
            self.look_log_gain.exp() / self.look_std
        )
        return ImageFeatures([fine_BHWD, coarse_BHWD], appearance_BHWA)
