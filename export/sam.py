"""python -m lookalike.export.sam

Writes the shipped graphs of SAM's encoder and decoder, which hold no weights.
"""

import onnx
import torch

from lookalike.export.stages import SAM_GRAPHS
from lookalike.export.trace import trace
from lookalike.models.towers.sam import Decoder, Encoder
from lookalike.models.towers.sam_sizes import PIXELS, WIDTH


@torch.no_grad()
def trace_sam() -> dict[str, onnx.ModelProto]:
    rgb = torch.zeros(1, PIXELS, PIXELS, 3, dtype=torch.uint8)
    inputs = {
        "boxes": torch.zeros(2, 4),
        "cells": torch.zeros(2, 7, WIDTH).half(),
        "centres": torch.zeros(2, 7, 2),
        "bias": torch.zeros(2, 7),
        "fine": torch.zeros(2, 5, WIDTH).half(),
        "finest": torch.zeros(2, 5, 2 * WIDTH).half(),
    }
    free = torch.export.Dim.DYNAMIC
    axes = ({0: free}, *[{0: free, 1: free}] * 5)
    return {
        "encoder": trace(Encoder(), (rgb,), None, ["rgb"], ["cells", "fine", "finest"]),
        "decoder": trace(Decoder(), tuple(inputs.values()), axes, list(inputs), ["logits", "ious"]),
    }


if __name__ == "__main__":
    for part, graph in trace_sam().items():
        onnx.save(graph, SAM_GRAPHS[part])
