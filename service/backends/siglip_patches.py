"""The image tower answers with one vector, pooled from its patches. Its last layers can name each patch as well.

The pooling is attention followed by an MLP. What it would give if it attended to one patch alone is that patch's
value, put through the same MLP.
"""

from itertools import takewhile
from pathlib import Path

import onnx
from onnx import helper

from lookalike.models.towers.siglip_sizes import WIDTH

VALUES = "values"


def split_off_patches(vision_file: Path, patches_file: Path) -> None:
    """The vision graph gains the output `VALUES`, and the new graph takes those to a vector for each patch."""
    model = onnx.load(vision_file)
    graph = model.graph
    at = max(index for index, node in enumerate(graph.node) if node.op_type == "MultiHeadAttention")
    pooling, after = graph.node[at], list(takewhile(lambda node: node.op_type != "Gather", graph.node[at + 1 :]))
    weights = [each for each in graph.initializer if any(each.name in node.input for node in after)]
    nodes = [helper.make_node("Identity", [VALUES], [pooling.output[0]]), *after]
    patches = helper.make_graph(nodes, "patches", [_rows(VALUES)], [_rows(after[-1].output[0])], weights)
    onnx.save(helper.make_model(patches, opset_imports=model.opset_import, ir_version=model.ir_version), patches_file)

    graph.node.append(helper.make_node("Identity", [pooling.input[2]], [VALUES]))
    graph.output.append(_rows(VALUES))
    onnx.save(model, vision_file)


def _rows(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, None, WIDTH])
