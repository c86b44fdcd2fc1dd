"""Attention within windows of a grid of patches, and to a few far patches that stand for those outside.

Dimensions: N windows, Q queries and K keys of each. Token 0 is the class token, and the patches follow row by row.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lookalike.models.layers.attention import MASKED, attend
from lookalike.models.towers.cover import cover, lattice

WINDOW_SIDE = 11
"""At most this many rows and columns of patches share their keys."""
MARGIN = 1
"""A window's keys reach this far beyond its queries."""
SEED_STRIDE = 4
CHANNEL_STRIDE = 3
"""Keys are compared by one channel in so many."""


class Spans(NamedTuple):
    """One axis, cut into windows of one size. The last may overlap its neighbour."""

    queries_NQ: Tensor
    keys_NK: Tensor
    window_P: Tensor
    """For each position, the window that answers for it."""
    place_P: Tensor
    """And which of that window's queries it is."""


def spans(size: int) -> Spans:
    count = (size + WINDOW_SIDE - 1) // WINDOW_SIDE
    side = (size + count - 1) // count
    reach = torch.sym_min(side + 2 * MARGIN, size)
    start_N = (torch.arange(count) * side).clamp(max=size - side)
    key_start_N = (start_N - MARGIN).clamp(min=0).clamp(max=size - reach)
    window_P = torch.arange(size) // side
    queries_NQ, keys_NK = start_N[:, None] + torch.arange(side), key_start_N[:, None] + torch.arange(reach)
    return Spans(queries_NQ, keys_NK, window_P, torch.arange(size) - start_N[window_P])


class Windows:
    def __init__(self, rows: int, columns: int) -> None:
        def patches(y_NQ: Tensor, x_NQ: Tensor) -> Tensor:
            return (y_NQ[:, None, :, None] * columns + x_NQ[None, :, None, :]).flatten(2).flatten(0, 1)

        down, across = spans(rows), spans(columns)
        self._seeds_S = lattice(rows, columns, SEED_STRIDE)
        self._queries_NQ = F.pad(patches(down.queries_NQ, across.queries_NQ) + 1, (1, 0))
        self._near_NK = patches(down.keys_NK, across.keys_NK)
        count, side = across.queries_NQ.shape
        window_HW = down.window_P[:, None] * count + across.window_P
        place_HW = down.place_P[:, None] * side + across.place_P
        self._answer_T = (window_HW * self._queries_NQ.shape[1] + place_HW + 1).flatten()

    def attend(self, percent: int, query_1TD: Tensor, key_1TD: Tensor, value_1TD: Tensor, heads: int) -> Tensor:
        """Stands in for `attend`. The far keys are `percent` of the patches."""
        key_TD, value_TD, near_NK = key_1TD.squeeze(0), value_1TD.squeeze(0), self._near_NK
        far = cover(key_TD[1:, ::CHANNEL_STRIDE], self._seeds_S, percent)
        # A group's mean key draws too little attention, and its leader's value alone is noisy.
        far_key_GD = F.embedding(far.leader_G + 1, key_TD)
        far_value_GD = (F.embedding(far.leader_G + 1, value_TD) + far.means(value_TD[1:])) / 2
        outside_NG = far.size_G - F.embedding(near_NK, far.is_member_TG).sum(1)
        bias_NK = F.pad(outside_NG.log().clamp(min=MASKED), (1 + near_NK.shape[1], 0))

        far_G = key_TD.shape[0] + torch.arange(far.leader_G.shape[0])
        keys_NK = torch.cat([F.pad(near_NK + 1, (1, 0)), far_G.expand(near_NK.shape[0], -1)], 1)
        attended_NQD = attend(
            F.embedding(self._queries_NQ, query_1TD.squeeze(0)),
            F.embedding(keys_NK, torch.cat([key_TD, far_key_GD])),
            F.embedding(keys_NK, torch.cat([value_TD, far_value_GD])),
            heads,
            bias_NK[:, None],
        )
        first_1D = attended_NQD[:, :1].mean(0)  # every window has answered for the class token
        return torch.cat([first_1D, F.embedding(self._answer_T, attended_NQD.flatten(0, 1))])[None]
