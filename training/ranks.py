"""What the processes that `torchrun` starts exchange. In a single process each of these changes nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


@contextmanager
def joined_ranks(device: torch.device) -> Iterator[None]:
    if "WORLD_SIZE" not in os.environ:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def is_first_process() -> bool:
    """Unlike `rank`, it still tells once the ranks have parted."""
    return os.environ.get("RANK", "0") == "0"


def rank_count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def wait_for_ranks() -> None:
    if dist.is_initialized():
        dist.barrier()


def of_each_rank(value: Tensor) -> Tensor:
    """[ranks, ...], without gradient."""
    values = [value.detach().clone() for _ in range(rank_count())]
    if dist.is_initialized():
        dist.all_gather(values, value.detach().contiguous())
    return torch.stack(values)


def mean_count(mask: Tensor) -> Tensor:
    """The divisor that makes the mean of the ranks' losses the loss of their whole batch. At least 1."""
    return of_each_rank(mask.sum()).float().mean().clamp(min=1)


def gather_rows(rows: Tensor) -> Tensor:
    """The rows of every rank, in order of rank. Their numbers may differ, and gradients return to their owners."""
    if not dist.is_initialized():
        return rows
    counts = of_each_rank(torch.tensor(len(rows), device=rows.device)).tolist()
    before, after = (rows.new_zeros(sum(part), *rows.shape[1:]) for part in (counts[: rank()], counts[rank() + 1 :]))
    return _SumOverRanks.apply(torch.cat([before, rows, after]))


class _SumOverRanks(torch.autograd.Function):
    """Every rank's loss depends on every rank's input, so the gradient is a sum over ranks too."""

    @staticmethod
    def forward(ctx: Any, value: Tensor) -> Tensor:
        total = value.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return _SumOverRanks.forward(ctx, gradients[0])
