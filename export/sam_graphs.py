"""Where SAM's graphs are shipped, without weights. docs/export.md lists their inputs and outputs."""

from lookalike.models.checkpoint import SHIPPED_DETECTOR

GRAPHS = {part: SHIPPED_DETECTOR.with_name(f"sam-{part}.onnx") for part in ("encoder", "decoder")}
