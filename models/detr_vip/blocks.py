"""The post-norm transformer layers of the prompt encoder, the encoder and the decoder."""

from collections.abc import Sequence

from torch import Tensor, nn

from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.layers.attention import Attention
from lookalike.models.layers.deformable import DeformableAttention
from lookalike.models.layers.mlp import Mlp


class SelfAttentionBlock(nn.Module):
    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.attention = Attention(config.width, config.heads)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, x_BQD: Tensor, position_BQD: Tensor, allowed_BQQ: Tensor | None) -> Tensor:
        placed_BQD = x_BQD + position_BQD
        return self.norm(x_BQD + self.attention(placed_BQD, placed_BQD, x_BQD, allowed_BQQ))


class SamplingBlock(nn.Module):
    """Deformable attention to the image, then a feed-forward network."""

    def __init__(self, config: DetrVipConfig, levels: int) -> None:
        super().__init__()
        self.attention = DeformableAttention(config.width, config.heads, levels, config.points)
        self.attention_norm = nn.LayerNorm(config.width)
        self.ffn = Mlp(config.width, config.ffn_width, config.width, activation=config.activation)
        self.ffn_norm = nn.LayerNorm(config.width)

    def forward(self, x_BQD: Tensor, position_BQD: Tensor | None, box_BQL4: Tensor, maps: Sequence[Tensor]) -> Tensor:
        placed_BQD = x_BQD if position_BQD is None else x_BQD + position_BQD
        x_BQD = self.attention_norm(x_BQD + self.attention(placed_BQD, box_BQL4, maps))
        return self.ffn_norm(x_BQD + self.ffn(x_BQD))
