"""What a network needs to be prompted by class names. Only training uses it, so checkpoints leave it out."""

import copy
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from lookalike.models.detr_vip.class_head import ClassHead, CompactClassHead
from lookalike.models.detr_vip.model import DetrVip, Outputs


class TextPrompts(nn.Module):
    def __init__(self, raw_CF: Tensor, width: int) -> None:
        super().__init__()
        self.raw_CF = nn.Buffer(raw_CF, persistent=False)
        self.project = nn.Sequential(nn.Linear(raw_CF.shape[1], width), nn.LayerNorm(width))

    def forward(self, classes_BK: Tensor) -> Tensor:
        """[B, K, D]"""
        return self.project(F.embedding(classes_BK.clamp(min=0), self.raw_CF))


class TextHeads(nn.Module):
    """Each mode has class heads of its own. Those of text mode stand in for the network's during one call."""

    def __init__(self, model: DetrVip) -> None:
        super().__init__()
        heads = {name: head for name, head in model.named_modules() if isinstance(head, ClassHead | CompactClassHead)}
        self.places = list(heads)
        self.heads = nn.ModuleList(copy.deepcopy(head) for head in heads.values())

    def detect(self, model: DetrVip, *arguments: Any) -> Outputs:
        """`model.detect(*arguments)` in text mode."""
        replacements: dict[str, Tensor] = {
            f"model.{place}.{name}": parameter
            for place, head in zip(self.places, self.heads, strict=True)
            for name, parameter in head.named_parameters()
        }
        return functional_call(_Detect(model), replacements, arguments)


class _Detect(nn.Module):
    """`functional_call` can only call `forward`."""

    def __init__(self, model: DetrVip) -> None:
        super().__init__()
        self.model = model

    def forward(self, *arguments: Any) -> Outputs:
        return self.model.detect(*arguments)
