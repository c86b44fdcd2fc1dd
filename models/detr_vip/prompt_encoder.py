"""Stage two, features + example boxes -> prompts."""

import torch
from torch import Tensor, nn

from lookalike.models.detr_vip.blocks import SamplingBlock, SelfAttentionBlock
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.likeness import AppearancePool
from lookalike.models.detr_vip.positions import BoxPosition
from lookalike.models.detr_vip.tensors import ImageFeatures
from lookalike.models.layers.constants import constant

WHOLE_IMAGE = (0.5, 0.5, 1.0, 1.0)


class PromptEncoder(nn.Module):
    """Turns each group of boxes, the examples of one class in one image, into one prompt.

    A group is a class token that spans the image and a token for each box. Groups never see each other, and they
    read the neck's output, so a prompt depends on no other class and can be stored.
    """

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.class_token = nn.Parameter(torch.randn(config.width) * 0.1)
        self.example_token = nn.Parameter(torch.randn(config.width) * 0.1)
        self.attend = nn.ModuleList(SelfAttentionBlock(config) for _ in range(config.prompt_layers))
        self.sample = nn.ModuleList(SamplingBlock(config, config.levels) for _ in range(config.prompt_layers))
        self.norm = nn.Identity() if config.compact else nn.LayerNorm(config.width)

    def forward(
        self,
        features: ImageFeatures,
        boxes_BGN4: Tensor,
        valid_BGN: Tensor,
        place: BoxPosition,
        pool: AppearancePool | None,
    ) -> Tensor:
        """[B, G, E]. `place` and `pool` are shared with the decoder, so that prompts and queries are comparable."""
        batch, groups, boxes = valid_BGN.shape
        whole_BG14 = constant(WHOLE_IMAGE, boxes_BGN4).expand(batch, groups, 1, 4)
        box_BQ4 = torch.cat([whole_BG14, boxes_BGN4], 2).flatten(1, 2)
        allowed = torch.cat([torch.ones_like(valid_BGN[..., :1]), valid_BGN], 2).flatten(0, 1)[:, None]
        group_tokens = torch.cat([self.class_token[None], self.example_token.expand(boxes, -1)])
        x_BQD = group_tokens.expand(batch, groups, -1, -1).flatten(1, 2)
        position_BQD = place(box_BQ4)

        by_group = (batch * groups, boxes + 1, x_BQD.shape[-1])
        for attend, sample in zip(self.attend, self.sample, strict=True):
            x_BQD = attend(x_BQD.reshape(by_group), position_BQD.reshape(by_group), allowed).reshape(x_BQD.shape)
            x_BQD = sample(x_BQD, position_BQD, box_BQ4[:, :, None], features.levels)

        x_BGND = x_BQD.unflatten(1, (groups, boxes + 1))
        of_boxes = [boxes_BGN4[..., 2:].log(), torch.ones_like(boxes_BGN4[..., :1])]
        if pool is not None:
            appearance_BQA = pool(features, x_BGND[:, :, 1:].flatten(1, 2), boxes_BGN4.flatten(1, 2))
            of_boxes.insert(0, appearance_BQA.unflatten(1, (groups, boxes)))
        total = torch.where(valid_BGN[..., None], torch.cat(of_boxes, -1), 0.0).sum(2)
        mean = total / valid_BGN.float().sum(2, keepdim=True).clamp(min=1)
        return torch.cat([self.norm(x_BGND[:, :, 0]).float(), mean], -1)
