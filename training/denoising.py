"""Contrastive denoising (DINO): extra queries made from true boxes, near ones to recover and far ones to reject."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.boxes import cxcywh_to_xyxy
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.tensors import ExtraQueries, Memory
from lookalike.models.layers.maps import take
from lookalike.training.config import Losses
from lookalike.training.data.batches import PADDING_BOX, Batch
from lookalike.training.ranks import of_each_rank

LABEL_NOISE = 0.25
SMALLEST_SIDE = 1e-3


def jitter(boxes_BQ4: Tensor, shift_BQ4: Tensor) -> Tensor:
    """Move each edge by `shift` times half the box's size, within the image."""
    half_BQ4 = boxes_BQ4[..., 2:].repeat(1, 1, 2) / 2
    low, high = (cxcywh_to_xyxy(boxes_BQ4) + shift_BQ4 * half_BQ4).clamp(0, 1).chunk(2, -1)
    # Edges that cross could trade places, and turn a negative into the true box. So such a box stays small.
    size = torch.where(high < low, torch.minimum(low - high, half_BQ4[..., :2]), high - low)
    return torch.cat([(low + high) / 2, size.clamp(min=SMALLEST_SIDE)], -1)


class Denoising(nn.Module):
    def __init__(self, network: DetrVipConfig, config: Losses, detection_classes: int) -> None:
        super().__init__()
        self.network, self.config, self.grounding_id = network, config, detection_classes
        self.content = None if network.compact else nn.Embedding(detection_classes + 1, network.width)

    def layout(self, classes_BM: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each query: the index of its box [B, Q], whether it is a negative [Q], and its group [Q].

        A group is m positives and then m negatives, where m is the most boxes in any image on any rank.
        """
        count_B = (classes_BM >= 0).sum(1)
        most = min(int(of_each_rank(count_B.max()).max()), self.config.denoising_boxes)
        query_Q = torch.arange(self.config.denoising_boxes // most * 2 * most, device=classes_BM.device)
        box_Q, run_Q = query_Q % most, query_Q // most
        return torch.where(box_Q < count_B[:, None], box_Q, -1), run_Q % 2 == 1, run_Q // 2

    def forward(self, memory: Memory, batch: Batch, layout: tuple[Tensor, Tensor, Tensor]) -> ExtraQueries:
        images, (box_BQ, negative_Q, group_Q) = batch.images, layout
        generators = [torch.Generator().manual_seed(seed) for seed in images.noise_seed_B.tolist()]
        draws = torch.stack([torch.rand(len(group_Q), 10, generator=generator) for generator in generators])
        reach, direction, swap, other = draws.to(box_BQ.device).split([4, 4, 1, 1], -1)

        real_BQ1, box_BQ = (box_BQ >= 0)[..., None], box_BQ.clamp(min=0)
        shift_BQ4 = (reach + negative_Q[:, None]) * torch.where(direction < 0.5, -1, 1) * self.config.denoising_noise
        boxes_BQ4 = torch.where(real_BQ1, jitter(take(images.boxes_BM4, box_BQ), shift_BQ4), PADDING_BOX)
        if self.content is None:
            content_BQD = _token_at_centre(memory.levels[-1], boxes_BQ4).detach()
        elif batch.grounding:
            content_BQD = self.content(torch.full_like(box_BQ, self.grounding_id))
        else:
            true_BQ, random_BQ = images.classes_BM.gather(1, box_BQ), (other[..., 0] * self.grounding_id).long()
            content_BQD = self.content(torch.where(swap[..., 0] < LABEL_NOISE, random_BQ, true_BQ))

        group_Q = F.pad(group_Q, (self.network.queries, 0), value=-1)
        allowed_QQ = group_Q[:, None] == group_Q
        # The compact design's extra queries look like any other. If they saw the proposals, they would be taught to
        # keep the very duplicates that the proposals are taught to give up.
        if not self.network.compact:
            allowed_QQ |= group_Q == -1
        return ExtraQueries(content_BQD * real_BQ1, boxes_BQ4, allowed_QQ[None])


def _token_at_centre(map_BHWD: Tensor, boxes_BQ4: Tensor) -> Tensor:
    rows, columns = map_BHWD.shape[1:3]
    x_BQ, y_BQ = boxes_BQ4[..., :2].clamp(max=0.9999).unbind(-1)
    return take(map_BHWD.flatten(1, 2), (y_BQ * rows).long() * columns + (x_BQ * columns).long())
