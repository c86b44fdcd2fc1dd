"""The compact design's appearance: comparing prompts and image by the frozen tower's own features.

Nothing here knows which class a prompt stands for, which is why it carries over to classes never seen in training.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.boxes import cell_centres
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.tensors import ImageFeatures, Match, Prompts
from lookalike.models.layers.maps import take
from lookalike.models.layers.mlp import Mlp

KEY_WIDTH = 64
CLOSED_LIKENESS = -0.2


def appearance_tokens(features: ImageFeatures) -> Tensor:
    """[B, T, A]"""
    if features.appearance_BHWA is None:
        raise ValueError("these features have no appearance: they come from a trunk of the paper's design")
    return features.appearance_BHWA.flatten(1, 2)


class AppearancePool(nn.Module):
    """The unit-length mean of appearance inside each box, weighted towards what the box's query attends to."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.query = nn.Linear(config.width, KEY_WIDTH)
        self.key = nn.Linear(config.width, KEY_WIDTH)

    def forward(self, features: ImageFeatures, query_BQD: Tensor, boxes_BQ4: Tensor) -> Tensor:
        coarse_BHWD = features.levels[-1]
        across_BQW = _window(boxes_BQ4[..., 0:1], boxes_BQ4[..., 2:3], coarse_BHWD.shape[2])
        down_BQH = _window(boxes_BQ4[..., 1:2], boxes_BQ4[..., 3:4], coarse_BHWD.shape[1])
        window_BQT = (down_BQH[..., :, None] + across_BQW[..., None, :]).flatten(2)
        affinity_BQT = (self.query(query_BQD) / 24) @ self.key(coarse_BHWD.flatten(1, 2)).mT
        weight_BQT = (window_BQT + 3 * affinity_BQT.tanh()).softmax(-1)
        return F.normalize((weight_BQT @ appearance_tokens(features)).float(), dim=-1)


def _window(centre_BQ1: Tensor, size_BQ1: Tensor, cells: int) -> Tensor:
    """Log-weights along one axis: a gentle bell inside the box, and a steep fall from just inside its edge."""
    reach = (cell_centres(cells, centre_BQ1.device) - centre_BQ1).abs() / (size_BQ1 / 2 + 0.5 / cells)
    overshoot = (reach - 0.85).clamp(0, 3)
    return -reach * reach - 100 * overshoot * overshoot


class MatchCue(nn.Module):
    """Tells each token or query how alike its closest open prompt is, and how their sizes compare."""

    def __init__(self, config: DetrVipConfig) -> None:
        super().__init__()
        self.mlp = Mlp(7, 64, config.width, activation=config.activation)

    def forward(self, likeness_BQK: Tensor, size_BQ2: Tensor, prompts: Prompts, match: Match) -> Tensor:
        best_BQ, closest_BQ = torch.where(match.open_BK[:, None], likeness_BQK, CLOSED_LIKENESS).max(-1)
        agreement_BK = prompts.appearance_BKA.norm(dim=-1)  # a mean of unit vectors is shorter the more they differ
        facts_BK5 = torch.cat([match.peak_BK[..., None], agreement_BK[..., None], prompts.size_BK3], -1)
        peak, agreement, log_size, same_image = take(facts_BK5, closest_BQ).split([1, 1, 2, 1], -1)
        best = best_BQ[..., None]
        likeness_cues = [4 * best, 2 * best / peak.clamp(min=0.1), 4 * peak, 2 * agreement]
        cue_BQ7 = torch.cat([*likeness_cues, (log_size - size_BQ2.log()) * same_image, same_image], -1)
        return self.mlp(cue_BQ7 * match.open_BK.any(-1)[:, None, None])
