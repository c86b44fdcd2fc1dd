"""The graphs of an interaction model's folder, and how they are opened. Imports no torch."""

from pathlib import Path

import onnx
from safetensors.numpy import load_file

from lookalike.export.bind import needs_weights, with_weights
from lookalike.export.stages import graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE

PAIRS, CLASSES = INTERACTION_STAGES = ("pairs", "classes")
"""Image or boxes -> an embedding and a confidence for each pair; words -> what an embedding is multiplied with."""
TOKENIZER_FILE = "tokenizer.json"
"""clip-b16 only."""


def bound_interaction_graphs(folder: Path) -> dict[str, onnx.ModelProto]:
    graphs = {stage: onnx.load(graph_path(folder, stage), load_external_data=False) for stage in INTERACTION_STAGES}
    if not any(map(needs_weights, graphs.values())):
        return graphs
    weights = load_file(folder / CHECKPOINT_FILE)
    return {stage: with_weights(graph, weights) for stage, graph in graphs.items()}
