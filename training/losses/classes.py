"""The class losses, element by element."""

import torch
import torch.nn.functional as F
from torch import Tensor

FOCAL_ALPHA = 0.25
FOCAL_GAMMA = 2
IOU_AWARE_GAMMA = 1.5


def focal_terms(logits: Tensor, alpha: float = FOCAL_ALPHA, gamma: float = FOCAL_GAMMA) -> tuple[Tensor, Tensor]:
    """The sigmoid focal loss if the target is 1, and if it is 0."""
    score = logits.sigmoid()
    return (
        -alpha * (1 - score) ** gamma * F.logsigmoid(logits),
        -(1 - alpha) * score**gamma * F.logsigmoid(-logits),
    )


def focal_loss(logits: Tensor, positive: Tensor) -> Tensor:
    return torch.where(positive, *focal_terms(logits))


def iou_aware_loss(logits: Tensor, positive: Tensor, iou: Tensor) -> Tensor:
    """A match is taught a score that rises with its IoU, so that scores rank boxes by how well they fit."""
    weight = torch.where(positive, 1.0, (1 - FOCAL_ALPHA) * logits.detach().sigmoid() ** IOU_AWARE_GAMMA)
    target = positive * iou.detach() ** IOU_AWARE_GAMMA
    return F.binary_cross_entropy_with_logits(logits, target, weight, reduction="none")
