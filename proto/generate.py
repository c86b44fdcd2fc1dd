"""Writes the Python code for lookalike.proto. Run it as `python -m lookalike.proto.generate`."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def generate(output_root: Path) -> None:
    outputs = [f"--{kind}_out={output_root}" for kind in ("python", "pyi", "grpc_python")]
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, "lookalike/proto/lookalike.proto"]
    subprocess.run(command, cwd=ROOT, check=True)


if __name__ == "__main__":
    generate(ROOT)
