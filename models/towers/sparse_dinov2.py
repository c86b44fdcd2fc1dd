"""Nearly DINOv2's features for less arithmetic, from its weights as they are. One image at a time.

The early blocks place a patch among its neighbours, so every patch is kept there, and only attention is thinned.
The late blocks say what a patch is, which like patches share, so there they are merged (Bolya et al. 2023).
"""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from lookalike.models.layers.attention import attend
from lookalike.models.towers.cover import cover, lattice
from lookalike.models.towers.dinov2 import Dinov2
from lookalike.models.towers.windows import Windows

FAR_PERCENTS = (10, 10, 10, 12, 16, 16)
"""For each early block, the share of the patches that are far keys. Later blocks look further afield."""
KEPT_PERCENT = 55
"""The late blocks have a token for this share of the patches."""
SEED_STRIDE = 2
MATCHED_CHANNELS = 192
"""Patches are compared by their first channels alone."""


class SparseDinov2(Dinov2):
    def forward(self, pixels_13HW: Tensor) -> Sequence[Tensor]:
        rows, columns = (side // self.config.patch for side in pixels_13HW.shape[2:])
        blocks, early = list(self.blocks), len(FAR_PERCENTS)
        tokens_1TD, windows, patches_after = self.embeddings(pixels_13HW), Windows(rows, columns), {}
        for depth, (block, percent) in enumerate(zip(blocks[:early], FAR_PERCENTS, strict=True), 1):
            tokens_1TD = block(tokens_1TD, partial(windows.attend, percent))
            patches_after[depth] = tokens_1TD[0, 1:]

        patches_TD = patches_after[early]
        unit_TC = F.normalize(patches_TD[:, :MATCHED_CHANNELS], dim=-1)
        groups = cover(unit_TC, lattice(rows, columns, SEED_STRIDE), KEPT_PERCENT)
        means_GD, bias_11G = groups.means(patches_TD), F.pad(groups.size_G.log(), (1, 0))[None, None]
        tokens_1GD = torch.cat([tokens_1TD[:, :1], means_GD[None]], 1)
        for depth, block in enumerate(blocks[early:], early + 1):
            tokens_1GD = block(tokens_1GD, partial(attend, mask_BQT=bias_11G))
            # Each patch changes as its group has.
            patches_after[depth] = patches_TD + F.embedding(groups.group_T, tokens_1GD[0, 1:] - means_GD)

        shape = (1, rows, columns, self.config.width)
        return [self.layernorm(patches_after[depth].reshape(shape)) for depth in self.config.taps]
