"""The class head: a score is sigmoid(O . P + b), for an object embedding O and a prompt P."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.layers.attention import MASKED
from lookalike.models.layers.mlp import Mlp


class ClassHead(nn.Module):
    """The paper's, over the semantic part alone. It takes a likeness only to stand in for `CompactClassHead`."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(config.width, config.width), nn.LayerNorm(config.width))
        self.bias = nn.Parameter(torch.tensor([-math.log(99)]))  # every score starts near 0.01

    def forward(self, x_BQD: Tensor, semantic_BKD: Tensor, valid_BK: Tensor, likeness_BQK: None = None) -> Tensor:
        logits_BQK = (self.embed(x_BQD) @ semantic_BKD.mT).float() / math.sqrt(semantic_BKD.shape[-1]) + self.bias
        return torch.where(valid_BK[:, None], logits_BQK, MASKED)


class CompactClassHead(nn.Module):
    """O . P spans both parts of a prompt. Each query sets its own b, and the length of its appearance half."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.embed = nn.Linear(config.width, config.width)
        self.calibrate = Mlp(config.width, 128, 2, activation=config.activation, start_at_zero=True)

    def forward(self, x_BQD: Tensor, semantic_BKD: Tensor, valid_BK: Tensor, likeness_BQK: Tensor) -> Tensor:
        # embed(x) . sense, with the layer applied to the few prompts instead of the many tokens.
        learned_BQK = x_BQD @ (semantic_BKD @ self.embed.weight).mT + (semantic_BKD @ self.embed.bias)[:, None]
        scale, bias = self.calibrate(x_BQD).float().chunk(2, -1)
        # Untrained, the slope is 10 and a likeness of 0.4 scores 0.03.
        logits_BQK = 10 * F.softplus(scale + 0.54) * (likeness_BQK - 0.4) + learned_BQK.float() / 32 + (2 * bias - 3.5)
        return torch.where(valid_BK[:, None], logits_BQK, MASKED)


def build_class_head(config: DetrVipConfig) -> nn.Module:
    return CompactClassHead(config) if config.compact else ClassHead(config)
