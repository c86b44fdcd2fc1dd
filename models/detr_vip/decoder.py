"""The transformer decoder, which refines the proposals layer by layer."""

from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn

from lookalike.models.detr_vip.blocks import SamplingBlock, SelfAttentionBlock
from lookalike.models.detr_vip.class_head import build_class_head
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.fusion import PromptAttention, attended_prompts, gate
from lookalike.models.detr_vip.likeness import AppearancePool, MatchCue
from lookalike.models.detr_vip.positions import BoxPosition
from lookalike.models.detr_vip.selection import BoxHead
from lookalike.models.detr_vip.tensors import ExtraQueries, ImageFeatures, Memory, Prediction, Prompts, Proposals


class DecoderLayer(nn.Module):
    """Self-attention, selective fusion, then deformable attention to the image. It owns the heads on its output."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.attend = SelfAttentionBlock(config)
        self.fuse = None if config.decoder_fusion == "none" else PromptAttention(config)
        self.sample = SamplingBlock(config, config.levels)
        self.classify = build_class_head(config)
        self.box = BoxHead(config)

    def forward(
        self,
        x_BQD: Tensor,
        position_BQD: Tensor,
        boxes_BQ4: Tensor,
        memory: Memory,
        attended_BK: Tensor,
        allowed_BQQ: Tensor | None,
    ) -> Tensor:
        x_BQD = self.attend(x_BQD, position_BQD, allowed_BQQ)
        if self.fuse is not None:
            x_BQD = self.fuse(x_BQD, memory.semantic_BKD, attended_BK)
        return self.sample(x_BQD, position_BQD, boxes_BQ4[:, :, None], memory.levels)


class Decoder(nn.Module):
    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.config = config
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.norm = nn.Identity() if config.compact else nn.LayerNorm(config.width)
        if config.compact:
            self.cue = MatchCue(config)

    def forward(
        self,
        features: ImageFeatures,
        prompts: Prompts,
        memory: Memory,
        proposals: Proposals,
        extra: ExtraQueries | None,
        place: BoxPosition,
        pool: AppearancePool | None,
    ) -> list[Prediction]:
        """Each layer's prediction, for the proposals and then any extra queries."""

        def appearance_and_likeness(x_BQD: Tensor, boxes_BQ4: Tensor) -> tuple[Tensor, Tensor] | tuple[None, None]:
            if pool is None:
                return None, None
            appearance_BQA = pool(features, x_BQD, boxes_BQ4)
            return appearance_BQA, (appearance_BQA @ prompts.appearance_BKA.mT).float()

        config, (logits_BQK, boxes_BQ4, _) = self.config, proposals.prediction
        x_BQD, boxes_BQ4, allowed_BQQ = proposals.content_BQD, boxes_BQ4.detach(), None
        if extra is not None:
            x_BQD, boxes_BQ4 = torch.cat([x_BQD, extra.content_BQD], 1), torch.cat([boxes_BQ4, extra.boxes_BQ4], 1)
            allowed_BQQ = extra.allowed_BQQ

        predictions, attached_BQ4 = [], boxes_BQ4
        _, likeness_BQK = appearance_and_likeness(x_BQD, boxes_BQ4)
        for layer in cast(Iterable[DecoderLayer], self.layers):
            if memory.match is None:
                # Gated on the previous scores, without the extra queries, which are made from the ground truth.
                open_BK = gate(logits_BQK[:, : config.queries], config)
            else:
                open_BK = memory.match.open_BK
                x_BQD = x_BQD + self.cue(likeness_BQK, boxes_BQ4[..., 2:], prompts, memory.match)
            attended_BK = attended_prompts(config.decoder_fusion, open_BK, prompts.valid_BK)
            x_BQD = layer(x_BQD, place(boxes_BQ4), boxes_BQ4, memory, attended_BK, allowed_BQQ)

            output_BQD = self.norm(x_BQD)
            moved_BQ4 = predicted_BQ4 = layer.box(output_BQD, boxes_BQ4)
            if self.training and not config.compact:
                # DINO's "look forward twice": the same box, but its loss also reaches the previous layer's head.
                predicted_BQ4 = layer.box(output_BQD, attached_BQ4)
            boxes_BQ4, attached_BQ4 = moved_BQ4.detach(), moved_BQ4
            appearance_BQA, likeness_BQK = appearance_and_likeness(x_BQD, boxes_BQ4)
            logits_BQK = layer.classify(output_BQD, memory.semantic_BKD, prompts.valid_BK, likeness_BQK)
            predictions.append(Prediction(logits_BQK, predicted_BQ4, appearance_BQA))
        return predictions
