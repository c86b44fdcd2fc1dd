"""A few patches of a grid that stand for all the others. Dimensions: T patches, row by row, in G groups."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


class Cover(NamedTuple):
    leader_G: Tensor
    group_T: Tensor
    is_member_TG: Tensor
    """As ones and zeros."""

    @property
    def size_G(self) -> Tensor:
        return self.is_member_TG.sum(0)

    def means(self, values_TD: Tensor) -> Tensor:
        """[G, D]"""
        return self.is_member_TG.T @ values_TD / self.size_G[:, None]


def cover(points_TC: Tensor, seeds_S: Tensor, percent: int) -> Cover:
    """The leaders are the seeds and then the points furthest from any seed, so what is rare is kept.

    Every other point joins the nearest leader.
    """
    half_square_T = points_TC.square().sum(1) / 2

    def nearness(to_N: Tensor) -> Tensor:
        return points_TC @ F.embedding(to_N, points_TC).T - half_square_T[to_N]

    distance_T = half_square_T - nearness(seeds_S).amax(1)
    groups_G = torch.arange((points_TC.shape[0] * percent + 99) // 100)
    leader_G = distance_T.scatter(0, seeds_S, torch.inf).topk(groups_G.shape[0]).indices
    group_T = nearness(leader_G).argmax(1).scatter(0, leader_G, groups_G)
    return Cover(leader_G, group_T, (group_T[:, None] == groups_G).float())


def lattice(rows: int, columns: int, stride: int) -> Tensor:
    """The indices of evenly spread patches, at most `stride` apart."""

    def along(size: int) -> Tensor:
        count = (size + stride - 1) // stride
        return (2 * torch.arange(count) + 1) * size // (2 * count)

    return (along(rows)[:, None] * columns + along(columns)).flatten()
