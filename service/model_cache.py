"""Prepares a model folder for this machine, once, and keeps the result in the cache directory."""

import hashlib
import logging
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from filelock import FileLock

from lookalike import export
from lookalike.export.bind import needs_weights, with_weights
from lookalike.export.stages import GATE, OPSET, STAGES, graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE, Header, read_header, read_weights

log = logging.getLogger(__name__)

SIZES_FILE = "sizes.txt"


class PreparedModel(NamedTuple):
    header: Header
    fingerprint: str
    """Changes whenever the prompts that this model encodes might."""
    source: Path
    """The model folder."""
    folder: Path
    """Holds the tuned graphs."""


def prepare_model(source: Path, cache_dir: Path, *, int8: bool, backbone_dir: Path | None = None) -> PreparedModel:
    files = [source / CHECKPOINT_FILE, *(graph_path(source, stage) for stage in STAGES)]
    for file in files:
        if not file.is_file():
            raise FileNotFoundError(f"{source} is not a model folder: it has no {file.name}. See `lookalike export`")
    header = read_header(source / CHECKPOINT_FILE)
    # int8 was measured on the compact design only.
    weight_bits = safe_weight_bits() if int8 and header.config.compact else None

    digest = hashlib.sha256(f"{weight_bits}".encode())
    for file in [*files, Path(export.__file__).with_name("cpu.py")]:
        digest.update(file.read_bytes())
    fingerprint = digest.hexdigest()[:16]
    folder = cache_dir / f"{fingerprint}-onnxruntime-{onnxruntime.__version__}"

    if not _is_whole(folder):  # checked before locking, so that a filled cache may be read-only
        cache_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(cache_dir / "prepare.lock"):
            if not _is_whole(folder):
                log.info("Preparing %s for this CPU. This happens once.", header.name)
                _build(source, folder, weight_bits, backbone_dir)
    return PreparedModel(header, fingerprint, source, folder)


def _build(source: Path, folder: Path, weight_bits: int | None, backbone_dir: Path | None) -> None:
    from lookalike.export.cpu import tune_for_cpu  # slow to import, and only the first start needs it

    graphs = {stage: onnx.load(graph_path(source, stage), load_external_data=False) for stage in STAGES}
    weights = read_weights(source / CHECKPOINT_FILE, backbone_dir) if any(map(needs_weights, graphs.values())) else {}
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch) / folder.name
        partial.mkdir()
        for stage, graph in graphs.items():
            bound = with_weights(graph, weights)
            tune_for_cpu(bound, graph_path(partial, stage), weight_bits)
            if "presence" in (output.name for output in bound.graph.output):
                gate = onnx.utils.Extractor(bound).extract_model(
                    [value.name for value in bound.graph.input], ["presence"]
                )
                tune_for_cpu(gate, graph_path(partial, GATE), weight_bits)
        (partial / SIZES_FILE).write_text(_sizes(partial))
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)


def _is_whole(folder: Path) -> bool:
    """Cache cleaners remove single files, and a power cut can leave one short."""
    return (folder / SIZES_FILE).is_file() and (folder / SIZES_FILE).read_text() == _sizes(folder)


def _sizes(folder: Path) -> str:
    return repr({file.name: file.stat().st_size for file in sorted(folder.glob("*.onnx"))})


def safe_weight_bits() -> int:
    """8, or 7 on x86 CPUs without VNNI, where sums of two full-range int8 products saturate without a word."""
    probe = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": {OPSET}]>
        probe (uint8[64, 64] a, int8[64, 64] b) => (int32[64, 64] c) {{ c = MatMulInteger(a, b) }}"""
    )
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    (product,) = session.run(None, {"a": np.full((64, 64), 255, np.uint8), "b": np.full((64, 64), 127, np.int8)})
    return 8 if (product == 64 * 255 * 127).all() else 7
