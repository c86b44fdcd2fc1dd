"""Lookalike: self-hosted detection by example."""

import os

# ONNX Runtime reports usage to its makers unless this is set before it loads. A self-hosted service calls nobody.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
