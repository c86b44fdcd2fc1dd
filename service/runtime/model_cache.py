"""Model folders, and what is prepared from them once for this machine and kept in the cache directory."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import onnxruntime
from filelock import FileLock

from lookalike.export.stages import STAGES, graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE, Header, read_header
from lookalike.models.towers.source import TowerError

SIZES_FILE = "sizes.txt"


class Model(NamedTuple):
    header: Header
    source: Path
    """The model folder."""
    digest: str
    """Of its checkpoint and its graphs."""


def read_model(source: Path) -> Model:
    if source.is_file():
        raise NotADirectoryError(f"{source} is a file: name a model's folder, such as the one that holds it")
    files = [source / CHECKPOINT_FILE, *(graph_path(source, stage) for stage in STAGES)]
    for file in files:
        if not file.is_file():
            raise FileNotFoundError(f"{source} is not a model folder: it has no {file.name}. See `lookalike export`")
    return Model(read_header(source / CHECKPOINT_FILE), source, digest(*files))


def digest(*parts: str | Path) -> str:
    """A short name for some texts and the contents of some files."""
    hashes = (hashlib.sha256(part.read_bytes() if isinstance(part, Path) else part.encode()) for part in parts)
    return hashlib.sha256(b"".join(each.digest() for each in hashes)).hexdigest()[:16]


def tuned_folder(cache_dir: Path, name: str) -> Path:
    """Tuned graphs suit only the release of ONNX Runtime that wrote them."""
    return cache_dir / f"{name}-onnxruntime-{onnxruntime.__version__}"


def tune_apart(module: str, weights: Path, weight_bits: int, folder: Path) -> None:
    """Runs a module of `export` in a process of its own, or it would hold up requests, and keep its memory."""
    command = [sys.executable, "-P", "-m", f"lookalike.export.{module}", f"{weights}", f"{folder}", f"{weight_bits}"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or "it was stopped, perhaps for want of memory"
        raise TowerError(f"cannot prepare {weights}: {cause}")


def cached_folder(folder: Path, fill: Callable[[Path], None]) -> Path:
    """`folder`, which `fill` writes if it is missing or damaged. It appears whole, and only if `fill` returns."""
    if not is_whole(folder):  # checked before locking, so that a filled cache may be read-only
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / "prepare.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if not is_whole(folder):
                partial = Path(scratch) / folder.name
                partial.mkdir()
                fill(partial)
                (partial / SIZES_FILE).write_text(_sizes(partial), "utf-8")
                shutil.rmtree(folder, ignore_errors=True)
                partial.rename(folder)
    return folder


def is_whole(folder: Path) -> bool:
    """Cache cleaners remove single files, and a power cut can leave one short."""
    return (folder / SIZES_FILE).is_file() and (folder / SIZES_FILE).read_text("utf-8") == _sizes(folder)


def _sizes(folder: Path) -> str:
    return repr({file.name: file.stat().st_size for file in sorted(folder.iterdir()) if file.name != SIZES_FILE})
