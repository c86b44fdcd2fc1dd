"""Query selection: the tokens that score best against any prompt become the decoder's first boxes."""

import torch
from torch import Tensor, nn

from lookalike.models.boxes import move_in_logit_space, move_relative_to_size
from lookalike.models.detr_vip.anchors import compact_anchors, pyramid_anchors, zero_at_the_border
from lookalike.models.detr_vip.class_head import build_class_head
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.tensors import Memory, Prediction, Proposals
from lookalike.models.layers.maps import maps_to_tokens, take, tokens_to_maps, upsample_twofold
from lookalike.models.layers.mlp import Mlp


class BoxHead(nn.Module):
    """Moves boxes by what their queries say. Untrained, it leaves them where they are."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        widths = [config.width] * (2 if config.compact else 3)
        self.mlp = Mlp(*widths, 4, activation=config.activation, start_at_zero=True)
        self.move = move_relative_to_size if config.compact else move_in_logit_space

    def forward(self, x_BQD: Tensor, boxes_BQ4: Tensor) -> Tensor:
        return self.move(boxes_BQ4, self.mlp(x_BQD))


class QuerySelection(nn.Module):
    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.queries = config.queries
        self.classify = build_class_head(config)
        self.box = BoxHead(config)
        if not config.compact:
            self.embed = nn.Sequential(nn.Linear(config.width, config.width), nn.LayerNorm(config.width))
            self.content = nn.Parameter(torch.randn(config.queries, config.width))

    def forward(self, memory: Memory, valid_BK: Tensor) -> Proposals:
        tokens_BTD, likeness_BTK = maps_to_tokens(memory.levels), None
        if memory.match is None:
            anchors_T4 = pyramid_anchors(memory.levels)
            tokens_BTD = self.embed(zero_at_the_border(tokens_BTD, anchors_T4))
        else:
            anchors_T4 = compact_anchors(memory.levels)
            (likeness_BHWK,) = tokens_to_maps(memory.match.likeness_BTK, memory.levels[-1:])
            likeness_BTK = maps_to_tokens([upsample_twofold(likeness_BHWK), likeness_BHWK])

        logits_BTK = self.classify(tokens_BTD, memory.semantic_BKD, valid_BK, likeness_BTK)
        token_BQ = logits_BTK.amax(-1).topk(self.queries, 1).indices
        chosen_BQD = take(tokens_BTD, token_BQ)
        prediction = Prediction(take(logits_BTK, token_BQ), self.box(chosen_BQD, anchors_T4[token_BQ]))
        # The paper's queries start from a learned table; the compact design's, from the tokens themselves.
        content_BQD = self.content.expand_as(chosen_BQD) if memory.match is None else chosen_BQD.detach()
        return Proposals(prediction, content_BQD, token_BQ)
