"""The paper's network: prompts inside a frozen CLIP, and learned queries that find both boxes of a pair."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.inp_cc.config import ClipDesign, InpCcConfig
from lookalike.models.inp_cc.decoder import BoxBlock, InteractionBlock, quick_mlp
from lookalike.models.inp_cc.prompts import InteractionPrompts
from lookalike.models.layers.mlp import Mlp
from lookalike.models.towers.clip import Clip

DROPOUT, ADAPTER_DROPOUT = 0.1, 0.2


class Queries(NamedTuple):
    embeddings_BPE: Tensor
    """Of unit length."""
    confidence_BP: Tensor
    """Logits."""
    boxes_BP24: Tensor
    """The person's and then the object's (cx, cy, w, h)."""


class ClipInpCc(nn.Module):
    def __init__(self, config: InpCcConfig) -> None:
        super().__init__()
        design = config.design
        assert isinstance(design, ClipDesign)
        self.config, self.design, width, heads = config, design, design.width, design.heads

        def table(rows: int, columns: int = width, std: float = width**-0.5) -> nn.Parameter:
            return nn.Parameter(std * torch.randn(rows, columns))

        self.tower = Clip(design)
        if config.prompts.length:
            self.prompts = InteractionPrompts(config.prompts, width, design.embedding_width)
        self.adapter = quick_mlp(width, width, width, std=0.01)
        self.memory_norm, self.memory_mlp = nn.LayerNorm(width), quick_mlp(width, 2 * width, width)

        self.content, self.position, self.query_norm = table(design.queries), table(design.queries), nn.LayerNorm(width)
        self.blocks = nn.ModuleList(
            InteractionBlock(width, heads, 4 * width, DROPOUT, together=True) for _ in range(design.layers)
        )
        self.output_norm, self.projection = nn.LayerNorm(width), table(width, design.embedding_width)

        self.patch_position = table((design.image_side // design.patch) ** 2)
        self.box_blocks = nn.ModuleList(BoxBlock(width, heads, DROPOUT) for _ in range(design.box_layers))
        self.box_norm = nn.LayerNorm(width)
        self.confidence, self.boxes = nn.Linear(width, 1), Mlp(width, width, width, 8, activation="relu")

        self.prefix = table(design.prefix_tokens, design.text_width, 0.01)
        self.joining = table(design.joining_tokens, design.text_width, 0.01)
        classes = len(config.vocabulary.classes)
        if design.description_width:
            embedding = design.embedding_width
            self.calibrator = quick_mlp(design.description_width, embedding, embedding, std=0.01)
            self.description_log_scale = nn.Buffer(torch.tensor(math.log(1 / 0.07)))
        # The two parts of each class of the vocabulary, kept so that serving computes neither.
        self.class_texts, self.class_descriptions = (
            nn.Buffer(torch.zeros(classes, design.embedding_width)) for _ in range(2)
        )

    def forward(self, squashed_BHW3: Tensor, cropped_BHW3: Tensor) -> Queries:
        """Both are uint8: the whole image, and its middle as CLIP was trained to see it, for the fingerprint."""
        prompts_BLD = None
        if self.config.prompts.length:
            with torch.no_grad():
                fingerprint_BE = self.tower.image_embedding(cropped_BHW3)
            prompts_BLD = self.prompts(fingerprint_BE)
        first, activation, second = self.adapter
        memory_BTD = self._drop(second(self._drop(activation(first(self.tower.patches(squashed_BHW3, prompts_BLD))))))
        memory_BTD = memory_BTD + self.memory_mlp(self.memory_norm(memory_BTD))

        x_BPD = self.query_norm(self.content + self.position).expand(memory_BTD.shape[0], -1, -1)
        for block in self.blocks:
            x_BPD = block(x_BPD, memory_BTD)
        embeddings_BPE = F.normalize((self.output_norm(x_BPD) @ self.projection).float(), dim=-1)

        for block in self.box_blocks:
            x_BPD = block(x_BPD, self.position, memory_BTD + self.patch_position)
        x_BPD = self.box_norm(x_BPD)
        boxes_BP24 = self.boxes(x_BPD).float().sigmoid().unflatten(-1, (2, 4))
        return Queries(embeddings_BPE, self.confidence(x_BPD)[..., 0].float(), boxes_BP24)

    def encode_texts(self, tokens_CT: Tensor) -> Tensor:
        """[C, E], scaled, so that a product with an embedding is a logit. `class_tokens` gives the tokens."""
        learned_LD = torch.cat([self.prefix, self.joining])
        return self.tower.scale() * F.normalize(self.tower.text_embedding(tokens_CT, learned_LD).float(), dim=-1)

    def encode_descriptions(self, descriptions_CF: Tensor) -> Tensor:
        """[C, E]: what each class's description adds to its text."""
        if not self.design.description_width:
            return descriptions_CF.new_zeros(len(descriptions_CF), self.design.embedding_width)
        return self.description_log_scale.exp() * F.normalize(self.calibrator(descriptions_CF).float(), dim=-1)

    @torch.no_grad()
    def keep_classes(self, tokens_CT: Tensor, descriptions_CF: Tensor) -> None:
        """Of the vocabulary, in its order. Call it whenever the weights have changed."""
        self.class_texts.copy_(torch.cat([self.encode_texts(part) for part in tokens_CT.split(256)]))
        self.class_descriptions.copy_(self.encode_descriptions(descriptions_CF))

    def _drop(self, x: Tensor) -> Tensor:
        return F.dropout(x, ADAPTER_DROPOUT, self.training)
