"""The contract between the exporter and the runtimes: three graphs, and the names of their inputs. Imports no torch.

docs/export.md lists every input and output.
"""

from pathlib import Path

from lookalike.models.checkpoint import SHIPPED_DETECTOR
from lookalike.models.detr_vip.config import PRESETS, DetrVipConfig

OPSET = 18
"""TensorRT misreads GridSample from opset 20 on."""

STAGES = ("features", "prompts", "detect")

GATE = "gate"
"""Compact design: the start of `detect`, as far as its `presence` output. The service cuts it out for itself."""

WEIGHT_PREFIX = "weight:"
"""A graph saved without weights takes each as an input, named by this and the tensor's name in the checkpoint."""

SPARSE_GRAPH = SHIPPED_DETECTOR.with_name("sparse-features.onnx")
"""Saved without weights. It gives nearly what `features` does, for one image."""

CROP_GRAPH = SHIPPED_DETECTOR.with_name("crops.onnx")
"""Shared by all detectors, and saved without weights. It takes one square `rgb` with sides of `CROP_PIXELS`."""
CROP_PIXELS = 112

SIGLIP_GRAPHS = {side: SHIPPED_DETECTOR.with_name(f"siglip-{side}.onnx") for side in ("vision", "text")}
"""Saved without weights. Each takes one picture, or one text's tokens, as `input`."""
SIGLIP_VALUES, SIGLIP_POOLED, SIGLIP_UNSCALED = "linear_74", "view_40", "add_25"
"""The exporter's names for the values of the vision graph's pooling attention, its result, and that after the MLP."""
SIGLIP_PATCHES_FILE = "siglip-patches.onnx"
"""Tuning cuts it from the vision graph, between the last two of those."""

SAM_GRAPHS = {part: SHIPPED_DETECTOR.with_name(f"sam-{part}.onnx") for part in ("encoder", "decoder")}
"""Saved without weights."""


def graph_path(folder: Path, stage: str) -> Path:
    return folder / f"{stage}.onnx"


def fits_sparse_graph(config: DetrVipConfig) -> bool:
    small = PRESETS["small"]
    return (config.tower, config.width, config.activation) == (small.tower, small.width, small.activation)


def feature_names(config: DetrVipConfig) -> list[str]:
    return [f"level_{index}" for index in range(config.levels)] + (["look"] if config.compact else [])


def output_names(config: DetrVipConfig, stage: str) -> list[str]:
    detect = ["logits", "detected"] + (["detected_look", "presence"] if config.compact else [])
    return {"features": feature_names(config), "prompts": ["prompts"], "detect": detect, GATE: ["presence"]}[stage]
