"""A float32 graph -> one whose products are float16, with every cast spelled out, as strong typing needs.

The rule is PyTorch's autocast: residual sums, norms, boxes and scores stay float32. So do the inputs and outputs,
and what depends on no input, which is computed only once.
"""

import onnx
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from lookalike.export.plugin_graph import PLUGIN

HALF, FLOAT = ir.DataType.FLOAT16, ir.DataType.FLOAT
PRODUCTS = {"MatMul", "Gemm", "Conv", PLUGIN}
FOLLOWERS = {"Add", "Mul", "Div", "Erf", "Relu", "Softmax", "Where", "Reshape", "Transpose", "Gather", "Shape"}
"""These are float16 if their data already is, which keeps attention and feed-forward blocks whole for fusing."""


def in_half(graph: onnx.ModelProto) -> onnx.ModelProto:
    model = ir.from_proto(graph)
    casts: dict[ir.Value, ir.Value] = {}
    varying = set(model.graph.inputs)
    for node in list(model.graph):
        if varies := not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
        floats = {index: value for index, value in enumerate(node.inputs) if value and value.dtype in (HALF, FLOAT)}
        dtype = HALF if varies and _runs_in_half(node, list(floats.values())) else FLOAT
        for index, value in floats.items():
            is_coordinate = node.op_type == PLUGIN and index >= len(node.inputs) - 2
            wanted = FLOAT if is_coordinate else dtype
            if value.dtype != wanted:
                if value not in casts:
                    casts[value] = _converted(value, wanted, model.graph, node)
                node.replace_input_with(index, casts[value])
        for output in node.outputs:
            if output.dtype == FLOAT:
                output.type = ir.TensorType(dtype)
    RemoveUnusedNodesPass()(model)
    return ir.to_proto(model)


def _converted(value: ir.Value, dtype: ir.DataType, graph: ir.Graph, first_reader: ir.Node) -> ir.Value:
    """Weights are converted here: TensorRT's parser takes a convolution with a computed kernel for a dynamic one."""
    converted = ir.Value(name=f"{value.name}/cast", type=ir.TensorType(dtype), shape=value.shape)
    if value.const_value is None:
        graph.insert_before(first_reader, ir.node("Cast", [value], {"to": dtype}, outputs=[converted]))
    else:
        converted.const_value = ir.tensor(value.const_value.numpy().astype(dtype.numpy()), name=converted.name)
        graph.register_initializer(converted)
    return converted


def _runs_in_half(node: ir.Node, floats: list[ir.Value]) -> bool:
    if any(output.is_graph_output() for output in node.outputs):
        return False
    data_types = {value.dtype for value in floats if not _is_bias_or_scalar(value)}
    return node.op_type in PRODUCTS or (node.op_type in FOLLOWERS and data_types == {HALF})


def _is_bias_or_scalar(value: ir.Value) -> bool:
    return value.const_value is not None and (value.const_value.size == 1 or str(value.name).endswith(".bias"))
