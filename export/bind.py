"""Putting weights into a graph that was saved without them. Imports no torch."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from lookalike.export.stages import GATE, SPARSE_GRAPH, STAGES, WEIGHT_PREFIX, graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE, read_weights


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


def bound_graphs(folder: Path, backbone_dir: Path | None = None, *, sparse: bool = False) -> dict[str, onnx.ModelProto]:
    """The graphs of a detector's model folder with their weights, and the gate if the design has one."""
    paths = {stage: graph_path(folder, stage) for stage in STAGES} | ({"features": SPARSE_GRAPH} if sparse else {})
    graphs = {stage: onnx.load(path, load_external_data=False) for stage, path in paths.items()}
    weights = read_weights(folder / CHECKPOINT_FILE, backbone_dir) if any(map(needs_weights, graphs.values())) else {}
    graphs = {stage: with_weights(graph, weights) for stage, graph in graphs.items()}
    detect = graphs["detect"].graph
    if "presence" in (output.name for output in detect.output):
        inputs = [value.name for value in detect.input]
        graphs[GATE] = onnx.utils.Extractor(graphs["detect"]).extract_model(inputs, ["presence"])
    return graphs
