"""python -m lookalike.export.crops

Writes the shipped graph that describes a crop: the published DINOv2-S, whatever a detector has made of its own copy.
"""

import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.export.stages import CROP_GRAPH, CROP_PIXELS
from lookalike.export.trace import trace
from lookalike.models.detr_vip.config import Dinov2Tower
from lookalike.models.detr_vip.trunks import normalise
from lookalike.models.towers.dinov2 import Dinov2


class CropStage(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tower = Dinov2(Dinov2Tower())

    def forward(self, rgb_BHW3: Tensor) -> Tensor:
        """[B, 2 D], of unit length: the class token and the mean of the patches, with equal weights."""
        tokens_BTD = self.tower.embeddings(normalise(rgb_BHW3))
        for block in self.tower.blocks:
            tokens_BTD = block(tokens_BTD)
        tokens_BTD = self.tower.layernorm(tokens_BTD)
        halves = tokens_BTD[:, 0], tokens_BTD[:, 1:].mean(1)
        return torch.cat([F.normalize(half_BD, dim=-1) for half_BD in halves], 1) / 2**0.5


@torch.no_grad()
def trace_crops() -> onnx.ModelProto:
    rgb = torch.zeros(1, CROP_PIXELS, CROP_PIXELS, 3, dtype=torch.uint8)
    return trace(CropStage(), (rgb,), None, ["rgb"], ["description"])


if __name__ == "__main__":
    onnx.save(trace_crops(), CROP_GRAPH)
