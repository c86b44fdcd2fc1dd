"""SigLIP's two towers (Zhai et al. 2023), frozen. Each parameter has the name that it has in the published file."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.layers.attention import attend
from lookalike.models.towers.siglip_sizes import CONTEXT, DEPTH, HEADS, PATCH, PIXELS, VOCABULARY, WIDTH


def _norm() -> nn.LayerNorm:
    return nn.LayerNorm(WIDTH, 1e-6)


class Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, tokens_BTD: Tensor) -> Tensor:
        return self.fc2(F.gelu(self.fc1(tokens_BTD), approximate="tanh"))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer_norm1, self.layer_norm2, self.mlp = _norm(), _norm(), Mlp()
        self.self_attn = nn.ModuleDict({f"{name}_proj": nn.Linear(WIDTH, WIDTH) for name in ("q", "k", "v", "out")})

    def forward(self, tokens_BTD: Tensor) -> Tensor:
        normed_BTD = self.layer_norm1(tokens_BTD)
        query, key, value = (self.self_attn[f"{name}_proj"](normed_BTD) for name in "qkv")
        tokens_BTD = tokens_BTD + self.self_attn["out_proj"](attend(query, key, value, HEADS))
        return tokens_BTD + self.mlp(self.layer_norm2(tokens_BTD))


def _encoder() -> nn.ModuleDict:
    return nn.ModuleDict({"layers": nn.Sequential(*(Layer() for _ in range(DEPTH)))})


class Pooling(nn.Module):
    """One learnt query attends to the patches."""

    def __init__(self) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.attention, self.layernorm, self.mlp = nn.MultiheadAttention(WIDTH, HEADS), _norm(), Mlp()

    def forward(self, tokens_1TD: Tensor) -> Tensor:
        weights, biases = self.attention.in_proj_weight.chunk(3), self.attention.in_proj_bias.chunk(3)
        query, key, value = map(F.linear, (self.probe, tokens_1TD, tokens_1TD), weights, biases, strict=True)
        pooled_11D = self.attention.out_proj(attend(query, key, value, HEADS))
        return (pooled_11D + self.mlp(self.layernorm(pooled_11D)))[:, 0]


class ImageTower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        patches, positions = nn.Conv2d(3, WIDTH, PATCH, PATCH), nn.Embedding((PIXELS // PATCH) ** 2, WIDTH)
        self.embeddings = nn.ModuleDict({"patch_embedding": patches, "position_embedding": positions})
        self.encoder, self.post_layernorm, self.head = _encoder(), _norm(), Pooling()

    def forward(self, rgb_1HW3: Tensor) -> Tensor:
        """[1, D], of unit length."""
        patches_1DHW = self.embeddings["patch_embedding"](rgb_1HW3.permute(0, 3, 1, 2).float() / 127.5 - 1)
        tokens_1TD = patches_1DHW.flatten(2).mT + self.embeddings["position_embedding"].weight
        return F.normalize(self.head(self.post_layernorm(self.encoder["layers"](tokens_1TD))), dim=-1)


class TextTower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        tokens, positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.embeddings = nn.ModuleDict({"token_embedding": tokens, "position_embedding": positions})
        self.encoder, self.final_layer_norm, self.head = _encoder(), _norm(), nn.Linear(WIDTH, WIDTH)

    def forward(self, ids_1T: Tensor) -> Tensor:
        """[1, D], of unit length. The padding is attended to, as it was in training."""
        tokens_1TD = self.embeddings["token_embedding"](ids_1T) + self.embeddings["position_embedding"].weight
        return F.normalize(self.head(self.final_layer_norm(self.encoder["layers"](tokens_1TD))[:, -1]), dim=-1)
