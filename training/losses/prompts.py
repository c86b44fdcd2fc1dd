"""The losses that give visual prompts the structure of language."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lookalike.models.layers.attention import MASKED
from lookalike.training.ranks import mean_count

VISUAL_TEMPERATURE = 0.1
TEXT_TEMPERATURE = 0.07


def cosines(first: Tensor, second: Tensor) -> Tensor:
    return F.normalize(first, dim=-1) @ F.normalize(second, dim=-1).mT


def alignment_loss(semantic_BGD: Tensor, classes_BG: Tensor, text_BKD: Tensor, classes_BK: Tensor) -> Tensor:
    """The cross-entropy of each visual prompt against its image's list of texts."""
    logits_BGK = torch.where(classes_BK[:, None] >= 0, cosines(semantic_BGD, text_BKD) / VISUAL_TEMPERATURE, MASKED)
    right_BGK = (classes_BG[..., None] == classes_BK[:, None]) & (classes_BG[..., None] >= 0)
    return -(logits_BGK.log_softmax(-1) * right_BGK).sum() / mean_count(classes_BG >= 0)


def distillation_loss(semantic_PD: Tensor, raw_text_PF: Tensor) -> Tensor:
    """Relation distillation: prompts should be as alike among themselves as the names of their classes are."""
    teacher_PP = (cosines(raw_text_PF, raw_text_PF) / TEXT_TEMPERATURE).softmax(-1)
    return F.cross_entropy(cosines(semantic_PD, semantic_PD) / VISUAL_TEMPERATURE, teacher_PP)


def contrastive_loss(semantic_PD: Tensor, classes_P: Tensor) -> Tensor:
    """Supervised contrastive learning (Khosla et al. 2020): the other prompts of a class are a prompt's positives."""
    other_PP = ~torch.eye(len(classes_P), dtype=torch.bool, device=classes_P.device)
    positive_PP = (classes_P[:, None] == classes_P) & other_PP
    log_share_PP = torch.where(other_PP, cosines(semantic_PD, semantic_PD) / VISUAL_TEMPERATURE, MASKED).log_softmax(-1)
    loss_P = -(log_share_PP * positive_PP).sum(1) / positive_PP.sum(1).clamp(min=1)
    return loss_P.sum() / positive_PP.any(1).sum().clamp(min=1)
