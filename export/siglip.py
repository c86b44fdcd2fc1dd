"""python -m lookalike.export.siglip

Writes the shipped graphs of SigLIP's towers, which hold no weights.
"""

import onnx
import torch

from lookalike.export.stages import SIGLIP_GRAPHS
from lookalike.export.trace import trace
from lookalike.models.towers.siglip import ImageTower, TextTower
from lookalike.models.towers.siglip_sizes import CONTEXT, PIXELS


@torch.no_grad()
def trace_siglip() -> dict[str, onnx.ModelProto]:
    rgb, ids = torch.zeros(1, PIXELS, PIXELS, 3, dtype=torch.uint8), torch.zeros(1, CONTEXT, dtype=torch.int64)
    return {
        "vision": trace(ImageTower(), (rgb,), None, ["input"], ["vector"]),
        "text": trace(TextTower(), (ids,), None, ["input"], ["vector"]),
    }


if __name__ == "__main__":
    for side, graph in trace_siglip().items():
        onnx.save(graph, SIGLIP_GRAPHS[side])
