"""python -m lookalike.export.sam_tuning WEIGHTS FOLDER WEIGHT_BITS

Binds SAM's published weights to the shipped graphs, and tunes them for this CPU. Imports no torch.
"""

import re
import sys
from pathlib import Path

import onnx
from safetensors.numpy import load_file

from lookalike.export.bind import with_weights
from lookalike.export.cpu import tune_for_cpu
from lookalike.export.stages import SAM_GRAPHS

FLOAT_LAYERS = re.compile(r"blocks\.0\.")
"""The first block is so narrow that int8 would save little."""


def tune_sam(weights: Path, folder: Path, weight_bits: int) -> None:
    """The decoder stays in float32, or the boxes of a batch would share its int8 scales."""
    tensors = load_file(weights)
    for part, bits in {"encoder": weight_bits, "decoder": None}.items():
        tune_for_cpu(
            with_weights(onnx.load(SAM_GRAPHS[part]), tensors), folder / SAM_GRAPHS[part].name, bits, FLOAT_LAYERS
        )


if __name__ == "__main__":
    tune_sam(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
