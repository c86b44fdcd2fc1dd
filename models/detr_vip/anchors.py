"""The box that each image token proposes before any regression."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lookalike.models.boxes import boxes_on_cells, cell_size


def pyramid_anchors(levels: Sequence[Tensor]) -> Tensor:
    """[T, 4]: a twentieth of the image on the finest level, and twice as large on each next one."""
    sizes = [levels[0].new_full((2,), 0.05 * 2**index, dtype=torch.float32) for index in range(len(levels))]
    return torch.cat([boxes_on_cells(level, size) for level, size in zip(levels, sizes, strict=True)])


def compact_anchors(levels: Sequence[Tensor]) -> Tensor:
    """[T, 4]: two coarse cells wide on the fine level, and eight on the coarse one."""
    fine, coarse = levels
    return torch.cat([boxes_on_cells(fine, 2 * cell_size(coarse)), boxes_on_cells(coarse, 8 * cell_size(coarse))])


def zero_at_the_border(tokens_BTD: Tensor, anchors_T4: Tensor) -> Tensor:
    """The paper proposes nothing from a token whose anchor has a value outside (0.01, 0.99)."""
    return tokens_BTD * ((anchors_T4 - 0.5).abs().amax(-1, keepdim=True) < 0.49)
