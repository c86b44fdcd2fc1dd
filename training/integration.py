"""Global prompt integration: an image is prompted with the classes of the whole batch, each averaged over it."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lookalike.models.detr_vip.config import SIZE_WIDTH
from lookalike.training.config import Prompting
from lookalike.training.data.batches import Images
from lookalike.training.ranks import gather_rows, rank


class PromptPool(NamedTuple):
    """The prompts of all ranks."""

    prompts_PE: Tensor
    classes_P: Tensor
    own_BP: Tensor
    """Which of them each image of this rank gave."""


class PromptList(NamedTuple):
    """What each image is prompted with."""

    prompts_BKE: Tensor
    classes_BK: Tensor


def pool_prompts(prompts_BGE: Tensor, classes_BG: Tensor) -> PromptPool:
    valid_BG, batch = classes_BG >= 0, len(classes_BG)
    image_B1 = torch.arange(rank() * batch, (rank() + 1) * batch, device=classes_BG.device)[:, None]
    classes_P, image_P = gather_rows(torch.stack([classes_BG, image_B1.expand_as(classes_BG)], -1)[valid_BG]).T
    return PromptPool(gather_rows(prompts_BGE[valid_BG]), classes_P, image_P == image_B1)


def integrate(pool: PromptPool, images: Images, config: Prompting, semantic_width: int) -> PromptList:
    classes_K = pool.classes_P.unique()
    member_1KP = (classes_K[:, None] == pool.classes_P)[None]
    own_BKP, others_BKP = member_1KP & pool.own_BP[:, None], member_1KP & ~pool.own_BP[:, None]
    shared_BKP = member_1KP
    if config.leave_out_own:
        shared_BKP = torch.where(others_BKP.any(-1, keepdim=True), others_BKP, own_BKP)
    alone_B = images.same_image_B | (not config.global_integration)
    used_BKP = torch.where(alone_B[:, None, None], own_BKP, shared_BKP)
    mean_BKE = (used_BKP / used_BKP.sum(-1, keepdim=True).clamp(min=1)) @ pool.prompts_PE

    semantic, appearance, size = mean_BKE.tensor_split([semantic_width, -SIZE_WIDTH], -1)
    parts = [semantic * images.keep_semantic_B[:, None, None], appearance, size * images.same_image_B[:, None, None]]
    valid_BK = used_BKP.any(-1) & images.promptable_BC[:, classes_K]
    return PromptList(torch.cat(parts, -1), torch.where(valid_BK, classes_K, -1))


def text_prompt_list(semantic_BKD: Tensor, classes_BK: Tensor, prompt_width: int) -> PromptList:
    """A name has no appearance and no size."""
    return PromptList(F.pad(semantic_BKD, (0, prompt_width - semantic_BKD.shape[-1])), classes_BK)
