"""Putting weights into a graph that was saved without them. Imports no torch."""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import numpy_helper

from lookalike.export.stages import WEIGHT_PREFIX


def needs_weights(graph: onnx.ModelProto) -> bool:
    return any(value.name.startswith(WEIGHT_PREFIX) for value in graph.graph.input)


def with_weights(graph: onnx.ModelProto, weights: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    """A copy of `graph` that any ONNX runtime can run by itself."""
    bound = onnx.ModelProto()
    bound.CopyFrom(graph)
    del bound.graph.input[:]
    for value in graph.graph.input:
        if value.name.startswith(WEIGHT_PREFIX):
            dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            array = weights[value.name.removeprefix(WEIGHT_PREFIX)].astype(dtype)
            bound.graph.initializer.append(numpy_helper.from_array(array, value.name))
        else:
            bound.graph.input.append(value)
    return bound
