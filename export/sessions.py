"""ONNX Runtime sessions on the CPU. Imports no torch."""

from pathlib import Path

import onnxruntime


def cpu_session(graph: Path | bytes, threads: int | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    # Each session has its own threads, which would otherwise spin on while the next stage needs the cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # a plan is kept for every input shape, without bound
    slower = ["SkipLayerNormFusion"]  # than the two operators it replaces
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower)
