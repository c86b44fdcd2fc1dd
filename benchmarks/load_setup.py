"""What the load and fault benchmarks share: their options, a server of their own on loopback, and pictures."""

import argparse
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import httpx
import numpy as np

from lookalike.service.settings import Options

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from harness import Server, encoded, picture, running_server, saved
from redis_server import RedisServer

__all__ = ["RedisServer", "Server", "encoded", "picture", "saved"]

EXAMPLES = [{"label": "thing", "box": [8, 8, 56, 56]}]
"""On a large picture this is a tiny object, which is searched for in tiles."""
LARGE_EXAMPLES = [{"label": "thing", "box": [8, 8, 1000, 1000]}]


def options(description: str | None, positional: str = "", **defaults: float) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cache-dir", type=Path, default=Options().cache_dir)
    parser.add_argument("--threads", help="the server's; by default, one for each core")
    if positional:
        parser.add_argument(positional, nargs="+")
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser.parse_args()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def serving(given: argparse.Namespace, folder: Path, *flags: str) -> AbstractContextManager[Server]:
    threads = ["--threads", given.threads] if given.threads else []
    return running_server(folder, given.cache_dir.resolve(), *threads, *flags)


def peak_resident_bytes(server: Server) -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0])


def unseen(file: bytes) -> bytes:
    """The same picture in a file that misses the feature cache. Decoders ignore what follows the end marker."""
    return file + os.urandom(16)


def upload(http: httpx.Client, file: bytes, examples: list[dict] = LARGE_EXAMPLES) -> httpx.Response:
    return http.post("/v1/detect", files={"image": file}, data={"examples": json.dumps(examples)})


def spread_ms(seconds: Sequence[float]) -> str:
    if not seconds:
        return "none"
    p50, p99, most = 1000 * np.percentile(seconds, [50, 99, 100])
    return f"{len(seconds):,} at p50 {p50:,.1f} ms, p99 {p99:,.1f} ms, max {most:,.1f} ms"
