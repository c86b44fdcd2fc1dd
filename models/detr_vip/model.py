"""The DETR-ViP network, as three stages that can be called, cached and exported separately."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lookalike.models.detr_vip.config import SIZE_WIDTH, DetrVipConfig
from lookalike.models.detr_vip.decoder import Decoder
from lookalike.models.detr_vip.encoders import CompactEncoder, PyramidEncoder
from lookalike.models.detr_vip.likeness import AppearancePool
from lookalike.models.detr_vip.positions import BoxPosition
from lookalike.models.detr_vip.prompt_encoder import PromptEncoder
from lookalike.models.detr_vip.selection import QuerySelection
from lookalike.models.detr_vip.tensors import ExtraQueries, ImageFeatures, Memory, Prediction, Prompts, Proposals
from lookalike.models.detr_vip.trunks import CompactTrunk, PyramidTrunk


class Outputs(NamedTuple):
    """The answer is `layers[-1]`. Training supervises the rest too."""

    layers: list[Prediction]
    proposals: Proposals
    memory: Memory


class DetrVip(nn.Module):
    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.config, tower = config, config.tower
        self.trunk = CompactTrunk(config, tower) if tower.kind == "dinov2" else PyramidTrunk(config, tower)
        self.box_position = BoxPosition(config)
        self.look_pool = AppearancePool(config) if config.compact else None
        self.prompt_encoder = PromptEncoder(config)
        self.encoder = CompactEncoder(config) if config.compact else PyramidEncoder(config)
        self.selection = QuerySelection(config)
        self.decoder = Decoder(config)

    def encode_image(self, rgb_BHW3: Tensor) -> ImageFeatures:
        """`rgb_BHW3` is uint8, with sides that are multiples of `config.size_step`."""
        return self.trunk(rgb_BHW3)

    def encode_prompts(self, features: ImageFeatures, boxes_BGN4: Tensor, valid_BGN: Tensor) -> Tensor:
        """[B, G, E]: a prompt for each group of up to N example boxes."""
        return self.prompt_encoder(features, boxes_BGN4, valid_BGN, self.box_position, self.look_pool)

    def presence(self, features: ImageFeatures, prompts_BKE: Tensor, valid_BK: Tensor) -> Tensor:
        """[B, K]: the gate's logits, without the rest of `detect`."""
        if not isinstance(self.encoder, CompactEncoder):
            raise ValueError("the gates of the paper's design lie deep inside its encoder, and cannot run alone")
        return self.encoder.compare(features, self._parts(prompts_BKE, valid_BK))[1].amax(1)

    def detect(
        self,
        features: ImageFeatures,
        prompts_BKE: Tensor,
        valid_BK: Tensor,
        force_open_BK: Tensor | None = None,
        extra_queries: Callable[[Memory], ExtraQueries] | None = None,
    ) -> Outputs:
        """Score `config.queries` boxes against every prompt.

        The prompts in `force_open_BK` pass the encoder's gates whatever they score. `extra_queries` is for training.
        """
        prompts = self._parts(prompts_BKE, valid_BK)
        force_open_BK = torch.zeros_like(valid_BK) if force_open_BK is None else force_open_BK & valid_BK
        memory = self.encoder(features, prompts, force_open_BK)
        proposals = self.selection(memory, valid_BK)
        extra = None if extra_queries is None else extra_queries(memory)
        layers = self.decoder(features, prompts, memory, proposals, extra, self.box_position, self.look_pool)
        return Outputs(layers, proposals, memory)

    def _parts(self, prompts_BKE: Tensor, valid_BK: Tensor) -> Prompts:
        semantic, appearance, size = prompts_BKE.split(
            [self.config.width, self.config.appearance_width, SIZE_WIDTH], -1
        )
        return Prompts(semantic, appearance, size, valid_BK)
