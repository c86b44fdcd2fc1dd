"""The optimisers and the schedule of their learning rate."""

import math
from typing import Any

import torch
from torch import nn

from lookalike.models.checkpoint import ADAPTERS_PREFIX, TOWER_PREFIX
from lookalike.training.config import Optimiser

SMALLEST_MUON_SIDE = 64
"""Thinner matrices are inputs and outputs, which Muon is not meant for."""


def learning_rate_factor(step: int, steps: int, config: Optimiser) -> float:
    warmup = 0.1 + 0.9 * step / config.warmup_steps if step < config.warmup_steps else 1.0
    if config.decay == "cosine":
        return warmup * (0.001 + 0.999 * math.cos(math.pi / 2 * step / steps) ** 2)
    if config.decay == "linear":
        return warmup * min(1.0, (1 - step / steps) / 0.6)
    return warmup * (1.0 if 12 * step < 11 * steps else 0.1)


class Optimisers:
    """AdamW, or Muon beside AdamW, stepped as one."""

    def __init__(self, module: nn.Module, config: Optimiser, steps: int) -> None:
        self.config, self.steps = config, steps
        self.parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        linear = {id(layer.weight) for layer in module.modules() if isinstance(layer, nn.Linear)}
        tower, matrices, rest = list[nn.Parameter](), list[nn.Parameter](), list[nn.Parameter]()
        for name, parameter in module.named_parameters():
            if parameter.requires_grad:
                wide = config.kind == "muon" and id(parameter) in linear and min(parameter.shape) >= SMALLEST_MUON_SIDE
                of_tower = TOWER_PREFIX in name or ADAPTERS_PREFIX in name
                (tower if of_tower else matrices if wide else rest).append(parameter)
        groups: list[dict[str, Any]] = [{"params": rest}, {"params": tower, "factor": config.tower_factor}]
        decay = config.weight_decay
        self.each: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, weight_decay=0 if matrices else decay, fused=True)
        ]
        if matrices:
            self.each.append(torch.optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw"))

    def step(self, step: int) -> dict[str, float]:
        """Clips, applies and clears the gradients. Returns figures for the log."""
        norm = nn.utils.clip_grad_norm_(self.parameters, self.config.clip_norm)
        if not norm.isfinite():
            raise ValueError(f"training diverged at step {step + 1}: lower optimiser.learning_rate")
        rate = self.config.learning_rate * learning_rate_factor(step, self.steps, self.config)
        for optimiser in self.each:
            for group in optimiser.param_groups:
                group["lr"] = rate * group.get("factor", 1)
            optimiser.step()
            optimiser.zero_grad()
        return {"learning_rate": rate, "gradient_norm": norm.item()}
