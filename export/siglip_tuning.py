"""python -m lookalike.export.siglip_tuning WEIGHTS FOLDER WEIGHT_BITS

Binds SigLIP's published weights to the shipped graphs, and tunes them for this CPU. Imports no torch.
"""

import re
import sys
from pathlib import Path

import onnx
from onnx import helper
from safetensors import safe_open

from lookalike.export.bind import with_weights
from lookalike.export.cpu import tune_for_cpu
from lookalike.export.stages import SIGLIP_GRAPHS, SIGLIP_PATCHES_FILE, SIGLIP_POOLED, SIGLIP_UNSCALED, SIGLIP_VALUES
from lookalike.models.towers.siglip_sizes import WIDTH

FLOAT_LAYERS = re.compile(r"layers\.[05678]\.mlp\.fc2|head\.")
"""These have a few huge activations, which one int8 scale cannot span, or give the answer itself."""


def tune_siglip(weights: Path, folder: Path, weight_bits: int) -> None:
    """The text tower stays in float32: int8 moves its vectors too far, and each text is encoded only once."""
    vision = bound_siglip(weights, "vision")
    tune_for_cpu(patch_head(vision), folder / SIGLIP_PATCHES_FILE, None)
    vision.graph.output.append(_rows(SIGLIP_VALUES))
    tune_for_cpu(vision, folder / SIGLIP_GRAPHS["vision"].name, weight_bits, FLOAT_LAYERS)
    onnx.save(bound_siglip(weights, "text"), folder / SIGLIP_GRAPHS["text"].name)


def bound_siglip(weights: Path, side: str) -> onnx.ModelProto:
    prefix = f"{side}_model."
    with safe_open(weights, "numpy") as file:
        names = [name for name in file.offset_keys() if name.startswith(prefix)]
        own = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    return with_weights(onnx.load(SIGLIP_GRAPHS[side]), own)


def patch_head(vision: onnx.ModelProto) -> onnx.ModelProto:
    """Takes the pooling's values to a vector for each patch.

    The tower pools by attention and then an MLP. If it attended to one patch alone, it would give that patch's value,
    put through the same MLP.
    """
    head = onnx.utils.Extractor(vision).extract_model([SIGLIP_POOLED], [SIGLIP_UNSCALED])
    del head.graph.value_info[:]  # its shapes are of one row
    for end in (*head.graph.input, *head.graph.output):
        end.CopyFrom(_rows(end.name))
    return head


def _rows(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, None, WIDTH])


if __name__ == "__main__":
    tune_siglip(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
