"""Sine embeddings of boxes and of image tokens."""

import math

import torch
from torch import Tensor, nn

from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.layers.mlp import Mlp


def sine_embedding(coordinates: Tensor, frequencies: Tensor) -> Tensor:
    """For each coordinate on the last axis, the sines and then the cosines at every frequency."""
    angles = coordinates[..., None] * (2 * math.pi * frequencies)
    return torch.cat([angles.sin(), angles.cos()], -1).flatten(-2)


def falling_frequencies(count: int, temperature: float) -> Tensor:
    return temperature ** -(torch.arange(count) / count)


class BoxPosition(nn.Module):
    """[..., 4] boxes -> [..., D] embeddings, to be added to attention's queries and keys."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        if config.compact:  # up to 64 periods across the image, which tells neighbouring cells apart
            frequencies = 2 ** torch.linspace(-1, 6, 16)
        else:
            frequencies = falling_frequencies(config.width // 4, temperature=10_000)
        self.frequencies = nn.Buffer(frequencies, persistent=False)
        self.mlp = Mlp(8 * len(frequencies), config.width, config.width, activation=config.activation)

    def forward(self, boxes: Tensor) -> Tensor:
        return self.mlp(sine_embedding(boxes, self.frequencies))
