"""Selective fusion: the image and the queries attend only to the prompts that a gate judged present.

When every prompt is gated out, which the paper leaves undefined, the update holds nothing of any prompt.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.detr_vip.config import DetrVipConfig, Fusion
from lookalike.models.layers.attention import MASKED, Attention

COMPACT_UPDATE_SCALE = 0.1


def gate(logits_BTK: Tensor, config: DetrVipConfig) -> Tensor:
    """[B, K]: the prompts that score above the threshold somewhere. The decision is hard and has no gradient."""
    return logits_BTK.amax(1) > config.gate_logit


def attended_prompts(fusion: Fusion, open_BK: Tensor, valid_BK: Tensor) -> Tensor:
    return open_BK if fusion == "selective" else valid_BK


class PromptAttention(nn.Module):
    """Adds to tokens or queries what they read from the open prompts."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.attention = Attention(config.width, config.heads)
        self.norm = nn.Identity() if config.compact else nn.LayerNorm(config.width)
        self.scale = COMPACT_UPDATE_SCALE if config.compact else 1.0

    def forward(self, x_BQD: Tensor, semantic_BKD: Tensor, open_BK: Tensor) -> Tensor:
        # An all-zero slot is always open, so there is something to attend to when no prompt is.
        semantic_BKD = F.pad(semantic_BKD, (0, 0, 1, 0))
        open_BK = torch.cat([torch.ones_like(open_BK[:, :1]), open_BK], 1)
        return self.norm(x_BQD + self.scale * self.attention(x_BQD, semantic_BKD, semantic_BKD, open_BK[:, None]))


class CompactFusion(nn.Module):
    """One plain attention in each direction."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.to_image = PromptAttention(config)
        self.to_prompts = Attention(config.width, config.heads)

    def forward(self, tokens_BTD: Tensor, semantic_BKD: Tensor, open_BK: Tensor) -> tuple[Tensor, Tensor]:
        update_BKD = self.to_prompts(semantic_BKD, tokens_BTD, tokens_BTD)
        return self.to_image(tokens_BTD, semantic_BKD, open_BK), semantic_BKD + COMPACT_UPDATE_SCALE * update_BKD


class BidirectionalFusion(nn.Module):
    """The paper's: both directions share one attention matrix. Closed prompts still read from the image."""

    HEADS = 4

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        width, inner = config.width, self.HEADS * config.width
        self.image_norm, self.prompt_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key = nn.Linear(width, inner), nn.Linear(width, inner)
        self.image_value, self.prompt_value = nn.Linear(width, inner), nn.Linear(width, inner)
        self.image_output, self.prompt_output = nn.Linear(inner, width), nn.Linear(inner, width)
        self.image_gain = nn.Parameter(torch.full((width,), 1e-4))
        self.prompt_gain = nn.Parameter(torch.full((width,), 1e-4))
        self.dropout = nn.Dropout(0.1)

    def forward(self, tokens_BTD: Tensor, semantic_BKD: Tensor, open_BK: Tensor) -> tuple[Tensor, Tensor]:
        tokens_BTD, semantic_BKD = self.image_norm(tokens_BTD), self.prompt_norm(semantic_BKD)
        query, key = self._split(self.query(tokens_BTD)), self._split(self.key(semantic_BKD))
        logits = ((query * query.shape[-1] ** -0.5) @ key.mT).clamp(-50_000, 50_000)  # [B, heads, T, K]
        from_prompts = self._read(torch.where(open_BK[:, None, None], logits, MASKED), self.prompt_value(semantic_BKD))
        from_image = self._read(logits.mT, self.image_value(tokens_BTD))
        image_update_BTD = self.image_output(from_prompts) * open_BK.any(-1)[:, None, None]
        return (
            tokens_BTD + self.image_gain * image_update_BTD,
            semantic_BKD + self.prompt_gain * self.prompt_output(from_image),
        )

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.HEADS, -1)).transpose(1, 2)

    def _read(self, logits: Tensor, values: Tensor) -> Tensor:
        return (self.dropout(logits.softmax(-1)) @ self._split(values)).transpose(1, 2).flatten(2)
