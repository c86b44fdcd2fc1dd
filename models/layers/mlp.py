"""Multi-layer perceptrons."""

from itertools import pairwise
from typing import Literal

from torch import Tensor, nn


class QuickGelu(nn.Module):
    """CLIP's approximation."""

    def forward(self, x: Tensor) -> Tensor:
        return x * (1.702 * x).sigmoid()


Activation = Literal["relu", "gelu", "quick-gelu"]
ACTIVATIONS = {"relu": nn.ReLU, "gelu": nn.GELU, "quick-gelu": QuickGelu}


class Mlp(nn.Sequential):
    """Linear layers through `widths`, with the activation between them. `start_at_zero` zeroes the last one."""

    def __init__(self, *widths: int, activation: Activation, start_at_zero: bool = False) -> None:
        *hidden, last = (nn.Linear(fan_in, fan_out) for fan_in, fan_out in pairwise(widths))
        super().__init__(*(module for linear in hidden for module in (linear, ACTIVATIONS[activation]())), last)
        if start_at_zero:
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)
