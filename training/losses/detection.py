"""The losses on boxes and scores. `box_BQ` is always the index of each query's true box, or -1."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lookalike.models.detr_vip.tensors import Prediction
from lookalike.models.layers.maps import take
from lookalike.training.config import Losses
from lookalike.training.losses.boxes import BoxDistance, box_distance
from lookalike.training.losses.classes import focal_loss, iou_aware_loss
from lookalike.training.losses.matching import Targets
from lookalike.training.ranks import mean_count

PRESENT_WEIGHT = 3.0
"""A gate that shuts on a class that is there does more harm than one that opens for nothing."""


def set_losses(prediction: Prediction, box_BQ: Tensor, targets: Targets, config: Losses) -> Tensor:
    """[3]: the weighted class, L1 and GIoU losses, for each matched box."""
    matched_BQ, positive_BQK = box_BQ >= 0, _positives(box_BQ, targets)
    distance = box_distance(prediction.boxes_BQ4, take(targets.boxes_BM4, box_BQ.clamp(min=0)))
    if config.class_loss == "focal":
        class_BQK = focal_loss(prediction.logits_BQK, positive_BQK)
    else:
        class_BQK = iou_aware_loss(prediction.logits_BQK, positive_BQK, distance.iou[..., None])
    classes = config.classes * (class_BQK * targets.valid_BK[:, None]).sum()
    return torch.stack([classes, *_box_losses(distance, matched_BQ, config)]) / mean_count(matched_BQ)


def gate_loss(logits_BTK: Tensor, token_BQ: Tensor, box_BQ: Tensor, targets: Targets) -> Tensor:
    """The paper's: a gate is scored at the tokens that became proposals, against the proposals' matching."""
    loss_BQK = focal_loss(take(logits_BTK, token_BQ), _positives(box_BQ, targets))
    return (loss_BQK * targets.valid_BK[:, None]).sum() / mean_count(box_BQ >= 0)


def presence_loss(logits_BTK: Tensor, targets: Targets) -> Tensor:
    """The compact design's gate sees only the coarse tokens, so its best score is taught whether the class is there."""
    present_BK = targets.present_BK
    weight_BK = torch.where(present_BK, PRESENT_WEIGHT, 1.0) * targets.valid_BK
    total = F.binary_cross_entropy_with_logits(logits_BTK.amax(1), present_BK.float(), weight_BK, reduction="sum")
    return total / mean_count(targets.valid_BK)


def dense_box_loss(boxes_BT4: Tensor, anchors_T4: Tensor, targets: Targets, config: Losses) -> Tensor:
    """Each token near the centre of a box regresses the smallest such box. Every box weighs the same."""
    centre_B1M2, size_B1M2 = targets.boxes_BM4[:, None].chunk(2, -1)
    reach_B1M2 = (size_B1M2 + anchors_T4[0, 2:]) / 4  # at least one fine cell, so that small boxes have tokens too
    near_BTM = ((anchors_T4[:, None, :2] - centre_B1M2).abs() < reach_B1M2).all(-1) & (targets.prompt_BM >= 0)[:, None]
    box_BT = torch.where(near_BTM, size_B1M2.prod(-1), torch.inf).argmin(-1)
    taught_BT = near_BTM.any(-1).float()
    tokens_BM = torch.zeros_like(targets.boxes_BM4[..., 0]).scatter_add(1, box_BT, taught_BT)
    share_BT = taught_BT / tokens_BM.gather(1, box_BT).clamp(min=1)
    l1, giou = _box_losses(box_distance(boxes_BT4, take(targets.boxes_BM4, box_BT)), share_BT, config)
    return (l1 + giou) / mean_count(targets.prompt_BM >= 0)


def _box_losses(distance: BoxDistance, weight_BQ: Tensor, config: Losses) -> tuple[Tensor, Tensor]:
    return config.l1 * (distance.l1 * weight_BQ).sum(), config.giou * ((1 - distance.giou) * weight_BQ).sum()


def _positives(box_BQ: Tensor, targets: Targets) -> Tensor:
    """[B, Q, K]: true at the prompt of each matched query's box."""
    prompt_BQ = torch.where(box_BQ >= 0, targets.prompt_BM.gather(1, box_BQ.clamp(min=0)), -1)
    return prompt_BQ[..., None] == torch.arange(targets.valid_BK.shape[1], device=box_BQ.device)
