"""If this fails after a change to models/towers/sam.py, write the graphs again: see docs/export.md."""

import onnx
import torch
from networks import pixels
from safetensors.numpy import load_file

from lookalike.export.bind import with_weights
from lookalike.export.runners import OnnxRunner
from lookalike.export.stages import SAM_GRAPHS
from lookalike.models.towers.sam import Decoder, Encoder
from lookalike.models.towers.sam_sizes import PIXELS
from lookalike.models.towers.source import sam_weights


@torch.no_grad()
def test_the_shipped_sam_graphs_are_current():
    weights = load_file(sam_weights(None))

    def agreed(part, network, **inputs):
        network.load_state_dict({name: torch.from_numpy(weights[name]) for name in network.state_dict()})
        expected = network.eval()(*inputs.values())
        found = OnnxRunner({part: with_weights(onnx.load(SAM_GRAPHS[part]), weights)}, threads=1)(part, inputs)
        for ours, theirs in zip(expected, found.values(), strict=True):
            assert ours.shape == theirs.shape and (ours - theirs).abs().max() < 2e-3 * ours.abs().max()
        return expected

    cells, fine, finest = agreed("encoder", Encoder(), rgb=pixels("coins", PIXELS, PIXELS))
    torch.manual_seed(0)
    rows = torch.randint(len(cells), (3, 11))
    boxes = torch.rand(3, 2, 2).sort(1).values.flatten(1)
    seen = {"cells": cells[rows], "centres": torch.rand(3, 11, 2), "bias": torch.rand(3, 11)}
    agreed("decoder", Decoder(), boxes=boxes, **seen, fine=fine[rows[:, :4]], finest=finest[rows[:, :4]])
