"""A portable graph -> one for TensorRT, in which each deformable attention samples with one node of our plugin.

The parts of an attention are found by its weights' names, so any model folder will do, and nothing is traced again.
"""

import onnx
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

PLUGIN, PLUGIN_DOMAIN = "LookalikeDeformableAttention", "lookalike"
"""Inputs: a [B, H, W, M * C] map for each level, locations [B, Q, M, L, P, 2] and weights [B, Q, M, L * P]."""


def with_plugin(graph: onnx.ModelProto) -> onnx.ModelProto:
    """`graph` holds its weights. The result takes `rgb` as float32, since TensorRT can do nothing to uint8 but cast."""
    model = ir.from_proto(graph)
    weights, order = model.graph.initializers, {node: index for index, node in enumerate(model.graph)}
    for layer in [name.removesuffix("offset.bias") for name in weights if name.endswith(".offset.bias")]:
        levels = sorted(weights[layer + "value.bias"].consumers(), key=order.__getitem__)
        location = _downstream(weights[layer + "offset.bias"], "Add", "Reshape", "Mul", "Add")
        weight = _downstream(weights[layer + "weight.bias"], "Add", "Reshape", "Softmax")
        (projection,) = _downstream(weights[layer + "output.weight"], "Transpose").consumers()
        node = ir.node(PLUGIN, [*(level.outputs[0] for level in levels), location, weight], domain=PLUGIN_DOMAIN)
        node.outputs[0].type = ir.TensorType(ir.DataType.FLOAT)
        model.graph.insert_before(projection, node)
        projection.replace_input_with(0, node.outputs[0])
        model.opset_imports[PLUGIN_DOMAIN] = 1

    RemoveUnusedNodesPass()(model)
    for value in [*model.graph.inputs, *(output for node in model.graph for output in node.outputs)]:
        if value.dtype == ir.DataType.UINT8:
            value.type = ir.TensorType(ir.DataType.FLOAT)
        if value.is_graph_input() and not value.uses():  # the gate reads only some of the maps
            model.graph.inputs.remove(value)
    return ir.to_proto(model)


def _downstream(start: ir.Value, *operators: str) -> ir.Value:
    value = start
    for operator in operators:
        nodes = [node for node in value.consumers() if node.op_type == operator]
        if len(nodes) != 1:
            raise ValueError(f"the graph has {len(nodes)} {operator} nodes after {start.name}; export the model again")
        value = nodes[0].outputs[0]
    return value
