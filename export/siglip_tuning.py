"""python -m lookalike.export.siglip_tuning WEIGHTS FOLDER WEIGHT_BITS

Binds SigLIP's published weights to the shipped graphs, and tunes them for this CPU. Imports no torch.
"""

import re
import sys
from pathlib import Path

import onnx
from safetensors import safe_open

from lookalike.export.bind import with_weights
from lookalike.export.cpu import tune_for_cpu
from lookalike.export.stages import SIGLIP_GRAPHS

FLOAT_LAYERS = re.compile(r"layers\.[05678]\.mlp\.fc2|head\.")
"""These have a few huge activations, which one int8 scale cannot span, or give the answer itself."""


def tune_siglip(weights: Path, folder: Path, weight_bits: int) -> None:
    """The text tower stays in float32: int8 moves its vectors too far, and each text is encoded only once."""
    tune_for_cpu(bound_siglip(weights, "vision"), folder / SIGLIP_GRAPHS["vision"].name, weight_bits, FLOAT_LAYERS)
    onnx.save(bound_siglip(weights, "text"), folder / SIGLIP_GRAPHS["text"].name)


def bound_siglip(weights: Path, side: str) -> onnx.ModelProto:
    prefix = f"{side}_model."
    with safe_open(weights, "numpy") as file:
        names = [name for name in file.offset_keys() if name.startswith(prefix)]
        own = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    return with_weights(onnx.load(SIGLIP_GRAPHS[side]), own)


if __name__ == "__main__":
    tune_siglip(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
