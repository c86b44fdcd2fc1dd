"""The transformer encoder, which fuses the prompts into the image tokens."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.boxes import boxes_on_cells, cell_size
from lookalike.models.detr_vip.anchors import pyramid_anchors, zero_at_the_border
from lookalike.models.detr_vip.blocks import SamplingBlock
from lookalike.models.detr_vip.class_head import ClassHead, CompactClassHead
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.fusion import BidirectionalFusion, CompactFusion, attended_prompts, gate
from lookalike.models.detr_vip.likeness import MatchCue, appearance_tokens
from lookalike.models.detr_vip.positions import falling_frequencies, sine_embedding
from lookalike.models.detr_vip.tensors import ImageFeatures, Match, Memory, Prompts
from lookalike.models.layers.maps import channels_first, channels_last, maps_to_tokens, tokens_to_maps, upsample_twofold


def sampling_windows(levels: list[Tensor], points: int) -> Tensor:
    """[1, T, L, 4]: round each token, the box on each level in which a sampling offset of 1 is one cell."""
    on_each_level = [
        torch.cat([boxes_on_cells(source, 2 * points * cell_size(target)) for source in levels]) for target in levels
    ]
    return torch.stack(on_each_level, 1)[None]


def fused_layers(config: DetrVipConfig) -> list[str]:
    """The indices of the layers that fusion precedes, as keys for a `ModuleDict`."""
    count = 0 if config.encoder_fusion == "none" else config.fused_encoder_layers
    return [str(index) for index in range(config.encoder_layers - count, config.encoder_layers)]


class Gate(nn.Module):
    """Scores every token against the prompts, for the fusion block that follows."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(config.width, config.width), nn.LayerNorm(config.width))
        self.classify = ClassHead(config)

    def forward(self, tokens_BTD: Tensor, anchors_T4: Tensor, semantic_BKD: Tensor, valid_BK: Tensor) -> Tensor:
        return self.classify(self.embed(zero_at_the_border(tokens_BTD, anchors_T4)), semantic_BKD, valid_BK)


class PyramidEncoder(nn.Module):
    """The paper's: every level attends to every level, and each fusion block has its own gate."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.config = config
        self.frequencies = nn.Buffer(falling_frequencies(config.width // 4, temperature=20), persistent=False)
        self.level_embedding = nn.Parameter(torch.randn(config.levels, config.width))
        self.layers = nn.ModuleList(SamplingBlock(config, config.levels) for _ in range(config.encoder_layers))
        self.fusions = nn.ModuleDict({index: BidirectionalFusion(config) for index in fused_layers(config)})
        gated = fused_layers(config) if config.encoder_fusion == "selective" else []
        self.gates = nn.ModuleDict({index: Gate(config) for index in gated})

    def forward(self, features: ImageFeatures, prompts: Prompts, force_open_BK: Tensor) -> Memory:
        levels, semantic_BKD = features.levels, prompts.semantic_BKD
        anchors_T4, windows = pyramid_anchors(levels), sampling_windows(levels, self.config.points)
        of_level = [self.level_embedding[index].expand(1, *level.shape[1:]) for index, level in enumerate(levels)]
        position_1TD = sine_embedding(anchors_T4[:, :2], self.frequencies) + maps_to_tokens(of_level)

        tokens_BTD, gate_logits = maps_to_tokens(levels), []
        for index, layer in self.layers.named_children():
            open_BK = prompts.valid_BK
            if index in self.gates:
                gate_logits.append(self.gates[index](tokens_BTD, anchors_T4, semantic_BKD, prompts.valid_BK))
                open_BK = gate(gate_logits[-1], self.config) | force_open_BK
            if index in self.fusions:
                tokens_BTD, semantic_BKD = self.fusions[index](tokens_BTD, semantic_BKD, open_BK)
            tokens_BTD = layer(tokens_BTD, position_1TD, windows, tokens_to_maps(tokens_BTD, levels))
        return Memory(tokens_to_maps(tokens_BTD, levels), semantic_BKD, gate_logits)


class CompactEncoder(nn.Module):
    """Encodes the coarse level only, then merges it into the fine one. One gate serves the whole network."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.config = config
        self.presence = CompactClassHead(config)
        self.cue = MatchCue(config)
        self.layers = nn.ModuleList(SamplingBlock(config, levels=1) for _ in range(config.encoder_layers))
        self.fusions = nn.ModuleDict({index: CompactFusion(config) for index in fused_layers(config)})
        self.merge = nn.Conv2d(config.width, config.width, 3, padding=1, groups=config.heads)
        self.merge_norm = nn.LayerNorm(config.width)

    def compare(self, features: ImageFeatures, prompts: Prompts) -> tuple[Tensor, Tensor]:
        """[B, T, K] twice: each coarse token's likeness to each prompt, and the gate's logit."""
        tokens_BTD, appearance_BTA = features.levels[-1].flatten(1, 2), appearance_tokens(features)
        likeness_BTK = (appearance_BTA @ prompts.appearance_BKA.mT).float() / appearance_BTA.norm(dim=-1, keepdim=True)
        return likeness_BTK, self.presence(tokens_BTD, prompts.semantic_BKD, prompts.valid_BK, likeness_BTK)

    def forward(self, features: ImageFeatures, prompts: Prompts, force_open_BK: Tensor) -> Memory:
        fine_BHWD, coarse_BHWD = features.levels
        tokens_BTD, semantic_BKD = coarse_BHWD.flatten(1, 2), prompts.semantic_BKD
        likeness_BTK, presence_BTK = self.compare(features, prompts)
        match = Match(likeness_BTK, likeness_BTK.amax(1), gate(presence_BTK, self.config) | force_open_BK)
        tokens_BTD = tokens_BTD + self.cue(likeness_BTK, 3 * cell_size(coarse_BHWD), prompts, match)

        windows = sampling_windows([coarse_BHWD], self.config.points)
        attended_BK = attended_prompts(self.config.encoder_fusion, match.open_BK, prompts.valid_BK)
        for index, layer in self.layers.named_children():
            if index in self.fusions:
                tokens_BTD, semantic_BKD = self.fusions[index](tokens_BTD, semantic_BKD, attended_BK)
            tokens_BTD = layer(tokens_BTD, None, windows, tokens_to_maps(tokens_BTD, [coarse_BHWD]))

        (coarse_BHWD,) = tokens_to_maps(tokens_BTD, [coarse_BHWD])
        fine_BHWD = fine_BHWD + upsample_twofold(coarse_BHWD)
        fine_BHWD = self.merge_norm(fine_BHWD + channels_last(self.merge(channels_first(F.gelu(fine_BHWD)))))
        return Memory([fine_BHWD, coarse_BHWD], semantic_BKD, [presence_BTK], match)
