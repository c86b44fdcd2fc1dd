"""Hungarian matching of predictions to true boxes."""

from typing import NamedTuple

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from lookalike.models.detr_vip.tensors import Prediction
from lookalike.training.losses.boxes import box_distance
from lookalike.training.losses.classes import focal_terms

CLASS_COST, L1_COST, GIOU_COST = 2, 5, 2


class Targets(NamedTuple):
    boxes_BM4: Tensor
    prompt_BM: Tensor
    """The index of each box's prompt."""
    valid_BK: Tensor
    """Which prompts each image has."""

    @property
    def present_BK(self) -> Tensor:
        return (self.prompt_BM[..., None] == torch.arange(self.valid_BK.shape[1], device=self.valid_BK.device)).any(1)


def matching_cost(prediction: Prediction, targets: Targets) -> Tensor:
    """[B, Q, M]. The class cost is the whole focal loss that the query would have with that box's class."""
    if_positive_BQK, if_negative_BQK = focal_terms(prediction.logits_BQK)
    prompt_BQM = targets.prompt_BM.clamp(min=0)[:, None].expand(-1, if_positive_BQK.shape[1], -1)
    all_negative_BQ1 = (if_negative_BQK * targets.valid_BK[:, None]).sum(-1, keepdim=True)
    class_BQM = (if_positive_BQK - if_negative_BQK).gather(2, prompt_BQM) + all_negative_BQ1
    distance = box_distance(prediction.boxes_BQ4[:, :, None], targets.boxes_BM4[:, None])
    return CLASS_COST * class_BQM + L1_COST * distance.l1 - GIOU_COST * distance.giou


@torch.no_grad()
def match(prediction: Prediction, targets: Targets) -> Tensor:
    """[B, Q]: the index of each query's box, or -1."""
    return assign(matching_cost(prediction, targets), targets.prompt_BM >= 0)


def assign(cost_BQM: Tensor, valid_BM: Tensor) -> Tensor:
    """[B, Q]: the index of each query's target, or -1. An image's valid targets come first."""
    cost_BQM = cost_BQM.nan_to_num().cpu()  # the trainer reports a NaN by its gradient
    box_BQ = torch.full(cost_BQM.shape[:2], -1)
    for image, count in enumerate(valid_BM.sum(1).tolist()):
        queries, boxes = linear_sum_assignment(cost_BQM[image, :, :count].numpy())
        box_BQ[image, queries] = torch.from_numpy(boxes)
    return box_BQ.to(valid_BM.device)
