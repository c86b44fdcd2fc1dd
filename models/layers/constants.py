"""Small constant tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor


def constant(values: Sequence[float], like: Tensor) -> Tensor:
    """`like.new_tensor(values)`, without the copy from host memory that a CUDA graph cannot record."""
    return torch.cat([like.new_full((1,), value) for value in values])
