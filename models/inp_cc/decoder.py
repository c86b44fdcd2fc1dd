"""The blocks of the interaction decoder and of the box decoder. All are pre-norm."""

from torch import Tensor, nn

from lookalike.models.layers.attention import Attention
from lookalike.models.layers.mlp import Mlp

BOX_FFN_WIDTH = 2048


def quick_mlp(*widths: int, std: float | None = None) -> Mlp:
    """With CLIP's activation. `std` is that of its first weights."""
    mlp = Mlp(*widths, activation="quick-gelu")
    for layer in mlp:
        if std is not None and isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=std)
    return mlp


class InteractionBlock(nn.Module):
    """Cross-attention to the image, an MLP, and then self-attention if the queries may depend on each other."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float, *, together: bool) -> None:
        super().__init__()
        self.read_norm, self.read = nn.LayerNorm(width), Attention(width, heads)
        self.mlp_norm, self.mlp = nn.LayerNorm(width), quick_mlp(width, hidden, width)
        self.dropout, self.together = nn.Dropout(dropout), together
        if together:
            self.confer_norm, self.confer = nn.LayerNorm(width), Attention(width, heads)

    def forward(self, x_BPD: Tensor, memory_BTD: Tensor) -> Tensor:
        memory_BTD = self.read_norm(memory_BTD)
        x_BPD = x_BPD + self.dropout(self.read(self.read_norm(x_BPD), memory_BTD, memory_BTD))
        x_BPD = x_BPD + self.dropout(self.mlp(self.mlp_norm(x_BPD)))
        if self.together:
            normed_BPD = self.confer_norm(x_BPD)
            x_BPD = x_BPD + self.dropout(self.confer(normed_BPD, normed_BPD, normed_BPD))
        return x_BPD


class BoxBlock(nn.Module):
    """DETR's decoder layer, except that the memory's values carry their positions too."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.confer_norm, self.confer = nn.LayerNorm(width), Attention(width, heads)
        self.read_norm, self.read = nn.LayerNorm(width), Attention(width, heads)
        self.mlp_norm, self.mlp = nn.LayerNorm(width), Mlp(width, BOX_FFN_WIDTH, width, activation="relu")
        self.dropout = nn.Dropout(dropout)

    def forward(self, x_BPD: Tensor, position_PD: Tensor, placed_BTD: Tensor) -> Tensor:
        normed_BPD = self.confer_norm(x_BPD)
        x_BPD = x_BPD + self.dropout(self.confer(normed_BPD + position_PD, normed_BPD + position_PD, normed_BPD))
        x_BPD = x_BPD + self.dropout(self.read(self.read_norm(x_BPD) + position_PD, placed_BTD, placed_BTD))
        return x_BPD + self.dropout(self.mlp(self.mlp_norm(x_BPD)))
