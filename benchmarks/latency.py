"""Whole requests through REST and gRPC, beside one image pass of OWLv2-B/16 in the same run.

    python benchmarks/latency.py

It starts its own service with default settings. A "new" image has bytes that the service has never seen.
"""

import base64
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import grpc
import httpx
import torch
import transformers

from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from harness import picture, running_server, saved

REPEATS = 15
PHOTOS = ("astronaut", "coffee", "chelsea", "rocket", "coins")
SIZES = {"640 x 480": (640, 480), "4000 x 3000": (4000, 3000)}
SERIAL = itertools.count()


def median_ms(jobs: list[Callable[[], object]]) -> float:
    """The first job only warms up."""
    times = []
    for job in jobs:
        start = time.perf_counter()
        job()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


@torch.no_grad()
def owlv2_ms() -> float:
    """Random weights take as long as trained ones."""
    config = transformers.Owlv2Config(vision_config={"image_size": 960, "patch_size": 16})
    model = transformers.Owlv2ForObjectDetection(config).eval()
    return median_ms([lambda: model.image_embedder(torch.randn(1, 3, 960, 960))] * 4)


def examples(size: tuple[int, int], shift: int = 0) -> list[dict]:
    width, height = size
    return [{"label": "thing", "box": [0.3 * width + shift, 0.1 * height, 0.55 * width + shift, 0.4 * height]}]


def time_size(http: httpx.Client, stub: lookalike_pb2_grpc.LookalikeStub, size: tuple[int, int]) -> dict[str, float]:
    files = [saved(picture(name).convert("RGB").resize(size), "JPEG", quality=90) for name in PHOTOS]

    def new_files() -> list[bytes]:
        return [files[index % len(files)] + b"%d" % next(SERIAL) for index in range(REPEATS + 1)]

    def rest(file: bytes, **fields: object) -> Callable[[], object]:
        return lambda: (
            http.post("/v1/detect", json={"image": base64.b64encode(file).decode(), **fields}).raise_for_status().json()
        )

    def over_grpc(file: bytes, **fields: object) -> Callable[[], object]:
        return lambda: stub.Detect(lookalike_pb2.DetectRequest(image=file, **fields))

    images = [{"image": base64.b64encode(file).decode(), "examples": examples(size)} for file in files]
    http.put("/v1/prompt-sets/things", json={"images": images}).raise_for_status()
    figures = {}
    for name, call in (("REST", rest), ("gRPC", over_grpc)):
        figures[f"{name}, a box on a new image"] = median_ms([call(f, examples=examples(size)) for f in new_files()])
        again = [call(files[-1], examples=examples(size, shift)) for shift in range(REPEATS + 1)]
        figures[f"{name}, a new box on a cached image"] = median_ms(again)
        figures[f"{name}, a prompt set on a new image"] = median_ms([call(f, prompt_set="things") for f in new_files()])
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, start = Path(scratch), time.perf_counter()
        with running_server(folder, folder / "cache"):
            print(f"First start, with the backbone already downloaded: {time.perf_counter() - start:.1f} s")
        start = time.perf_counter()
        with running_server(folder, folder / "cache") as server, grpc.insecure_channel(server.grpc_address) as channel:
            print(f"Later start: {time.perf_counter() - start:.1f} s")
            stub = lookalike_pb2_grpc.LookalikeStub(channel)
            by_size = {name: time_size(server.http, stub, size) for name, size in SIZES.items()}

    print("\n| Request |", " | ".join(SIZES), "|\n|---|" + "---|" * len(SIZES))
    vga = by_size["640 x 480"]
    for row in vga:
        print(f"| {row} |", " | ".join(f"{figures[row]:.0f} ms" for figures in by_size.values()), "|")
    peer, first, again = owlv2_ms(), vga["REST, a box on a new image"], vga["REST, a new box on a cached image"]
    print(f"\nOWLv2-B/16, one image pass: {peer:.0f} ms, {peer / first:.1f} times a whole REST request at 640 x 480")
    print(f"A new box on a cached image: {again / first:.0%} of that request")


if __name__ == "__main__":
    main()
