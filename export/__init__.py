"""Checkpoints to ONNX graphs, and those graphs tuned for a runtime."""
