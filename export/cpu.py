"""Tuning a graph for ONNX Runtime on this CPU: fused operators, and int8 where it is safe. Imports no torch."""

import logging
import math
import re
from pathlib import Path
from typing import Any

import onnx
import onnx_ir
import onnxruntime
from onnxruntime.quantization import quantize_dynamic
from onnxscript import rewriter

FLOAT_LAYERS = re.compile(
    r"""
    tower\.encoder\.layer\.(0\.mlp\.fc[12]|[29]\.mlp\.fc2)\.  # a few huge activations, which one int8 scale cannot span
    | \.(box|calibrate|cue|offset|weight)\.\w | box_position | look_pool  # coordinates and logits
    | to_prompts\.(query|output) | \.(fuse|to_image)\.attention\.(key|value)  # one scale would tie prompts together
    | prompt_encoder\.(?!sample\.\d\.attention\.value)  # likewise, but for the layer that reads only the image
    """,
    re.VERBOSE,
)
"""Linear layers whose weight's name matches this stay in float32."""


def tune_for_cpu(
    graph: onnx.ModelProto, path: Path, weight_bits: int | None, float_layers: re.Pattern[str] = FLOAT_LAYERS
) -> None:
    """Save `graph` at `path`, with its linear layers on 7- or 8-bit weights unless `weight_bits` is None."""
    model = onnx_ir.from_proto(graph)
    model.opset_imports["com.microsoft"] = 1
    rewriter.rewrite(model, [_FuseGelu.rule(), _FuseTanhGelu.rule(), _FuseAttention.rule()])
    linear_layers = [node.name for node in model.graph if _is_quantisable(node, float_layers)]

    # The basic level folds the weights' transposes, which the quantiser needs, and is the same on every CPU.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    options.log_severity_level = 3
    serialised = onnx_ir.to_proto(model).SerializeToString()
    onnxruntime.InferenceSession(serialised, options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"])

    if weight_bits is not None and linear_layers:
        logging.disable(logging.WARNING)  # the quantiser advises the folding that was just done
        try:
            quantize_dynamic(
                path,
                path,
                op_types_to_quantize=["MatMul"],
                nodes_to_quantize=linear_layers,
                per_channel=True,
                reduce_range=weight_bits == 7,
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
        finally:
            logging.disable(logging.NOTSET)


def _is_quantisable(node: onnx_ir.Node, float_layers: re.Pattern[str]) -> bool:
    """A linear layer is exported as MatMul(x, Transpose(weight))."""
    transpose = node.inputs[1].producer() if node.op_type == "MatMul" and node.inputs[1] else None
    weight = transpose.inputs[0] if transpose and transpose.op_type == "Transpose" else None
    return weight is not None and weight.is_initializer() and not float_layers.search(weight.name or "")


class _FuseGelu(rewriter.RewriteRuleClassBase):
    """The exporter multiplies in an order that ONNX Runtime's own fusion does not know."""

    def pattern(self, op: Any, x: Any) -> Any:
        return x * (0.5 * (op.Erf(x / 2**0.5) + 1.0))

    def rewrite(self, op: Any, x: Any) -> Any:
        return op.Gelu(x, _domain="com.microsoft")


class _FuseTanhGelu(rewriter.RewriteRuleClassBase):
    def pattern(self, op: Any, x: Any) -> Any:
        inner = op.Mul(math.sqrt(2 / math.pi), x + op.Mul(0.044715, op.Pow(x, 3)))
        return x * (0.5 * (op.Tanh(inner) + 1.0))

    def rewrite(self, op: Any, x: Any) -> Any:
        return op.FastGelu(x, _domain="com.microsoft")


class _FuseAttention(rewriter.RewriteRuleClassBase):
    """`attend` with no boolean mask, as one operator. Without a bias, it never holds the whole attention matrix."""

    def pattern(self, op: Any, query: Any, key: Any, value: Any, scale: Any, bias: Any) -> Any:
        def heads(x: Any, name: str) -> Any:
            return op.Reshape(x, rewriter.pattern.ANY_VALUE, _outputs=[name])

        logits = op.MatMul(op.Transpose(heads(query, "split")) * scale, op.Transpose(heads(key, "split_key")))
        logits = rewriter.pattern.OrValue([op.Add(logits, bias), logits])
        attended = op.MatMul(op.Softmax(logits), op.Transpose(heads(value, "split_value")))
        return op.Reshape(op.Transpose(attended), rewriter.pattern.ANY_VALUE)

    def rewrite(self, op: Any, query: Any, key: Any, value: Any, split: Any, bias: Any, **_: Any) -> Any:
        inputs = [query, key, value]
        if bias is not None:  # which must have a row for each query
            rows = op.Concat(op.Shape(query, start=1, end=2), op.Constant(value_ints=[1]), axis=0)
            inputs += [None, None, op.Expand(bias, rows)]
        return op.MultiHeadAttention(*inputs, num_heads=split.shape[2], _domain="com.microsoft")
