"""python -m lookalike.export.siglip_tuning WEIGHTS FOLDER WEIGHT_BITS

Binds SigLIP's published weights to the shipped graphs, and tunes them for this CPU. Imports no torch.
"""

import re
import sys
from itertools import takewhile
from pathlib import Path

import onnx
from onnx import helper
from safetensors import safe_open

from lookalike.export.bind import with_weights
from lookalike.export.cpu import tune_for_cpu
from lookalike.export.stages import SIGLIP_GRAPHS, SIGLIP_PATCHES_FILE, SIGLIP_VALUES
from lookalike.models.towers.siglip_sizes import WIDTH

FLOAT_LAYERS = re.compile(r"layers\.[05678]\.mlp\.fc2|head\.")
"""These have a few huge activations, which one int8 scale cannot span, or give the answer itself."""


def tune_siglip(weights: Path, folder: Path, weight_bits: int) -> None:
    """The text tower stays in float32: int8 moves its vectors too far, and each text is encoded only once."""
    vision_file = folder / SIGLIP_GRAPHS["vision"].name
    tune_for_cpu(bound_siglip(weights, "vision"), vision_file, weight_bits, FLOAT_LAYERS)
    split_off_patches(vision_file, folder / SIGLIP_PATCHES_FILE)
    onnx.save(bound_siglip(weights, "text"), folder / SIGLIP_GRAPHS["text"].name)


def bound_siglip(weights: Path, side: str) -> onnx.ModelProto:
    prefix = f"{side}_model."
    with safe_open(weights, "numpy") as file:
        names = [name for name in file.offset_keys() if name.startswith(prefix)]
        own = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    return with_weights(onnx.load(SIGLIP_GRAPHS[side]), own)


def split_off_patches(vision_file: Path, patches_file: Path) -> None:
    """The vision graph gains the output `SIGLIP_VALUES`, and the new graph takes those to a vector for each patch.

    The tower pools by attention and then an MLP. If it attended to one patch alone, it would give that patch's value,
    put through the same MLP.
    """
    model = onnx.load(vision_file)
    graph = model.graph
    at = max(index for index, node in enumerate(graph.node) if node.op_type == "MultiHeadAttention")
    pooling, after = graph.node[at], list(takewhile(lambda node: node.op_type != "Gather", graph.node[at + 1 :]))
    weights = [each for each in graph.initializer if any(each.name in node.input for node in after)]
    nodes = [helper.make_node("Identity", [SIGLIP_VALUES], [pooling.output[0]]), *after]
    patches = helper.make_graph(nodes, "patches", [_rows(SIGLIP_VALUES)], [_rows(after[-1].output[0])], weights)
    onnx.save(helper.make_model(patches, opset_imports=model.opset_import, ir_version=model.ir_version), patches_file)

    graph.node.append(helper.make_node("Identity", [pooling.input[2]], [SIGLIP_VALUES]))
    graph.output.append(_rows(SIGLIP_VALUES))
    onnx.save(model, vision_file)


def _rows(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, None, WIDTH])


if __name__ == "__main__":
    tune_siglip(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
