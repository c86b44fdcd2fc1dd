"""Real pictures, and a real server in its own process."""

import base64
import io
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import skimage.data
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

COIN = {"label": "coin", "box": [131, 28, 179, 74]}
COIN_CENTRES = [
    *[(45, 54), (100, 56), (155, 51), (215, 51), (277, 52), (335, 44)],
    *[(45, 124), (102, 125), (154, 127), (206, 124), (271, 119), (337, 125)],
    *[(44, 197), (102, 195), (154, 198), (213, 194), (275, 193), (347, 186)],
    *[(46, 260), (114, 266), (177, 261), (245, 264), (301, 263), (358, 268)],
]
START_TIMEOUT_S = 600
FROM_SOURCE = sys.executable, "-m", "lookalike"


def picture(name):
    """One of the photographs that come with scikit-image."""
    return Image.fromarray(getattr(skimage.data, name)())


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def encoded(image):
    return base64.b64encode(image if isinstance(image, bytes) else saved(image)).decode()


def coins_hit(detections, scale=1):
    """For each of the 24 coins, how many detections are centred on it and are about a coin's size."""
    boxes = np.array([detection["box"] for detection in detections]).reshape(-1, 4) / scale
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    near = np.abs(centres[:, None] - COIN_CENTRES).max(-1) < 6
    return (near & ((sizes > 30) & (sizes < 72)).all(-1)[:, None]).sum(0).tolist()


class Server(NamedTuple):
    http: httpx.Client
    grpc_address: str
    process: subprocess.Popen
    log: Path

    def detect(self, image, **fields):
        reply = self.http.post("/v1/detect", json={"image": encoded(image), **fields})
        assert reply.status_code == 200, reply.text
        return reply.json()

    def metric(self, name, /, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        samples = [sample for family in families for sample in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def hear_ctrl_c():
    """A `preexec_fn`. Tests that were started in the background would pass on that they ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def running_server(folder, cache_dir, *flags, command=FROM_SOURCE, env=None):
    """`lookalike serve` on free ports, with its prompt sets and its log in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / "server.log"
    places = ["--port", "0", "--grpc-port", "0", "--data-dir", folder / "data", "--cache-dir", cache_dir]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LOOKALIKE_")}
    # Among tests the other cores are busy, so a second thread would only spin. Benchmarks keep the default.
    if command is FROM_SOURCE and "PYTEST_VERSION" in os.environ:
        inherited["LOOKALIKE_THREADS"] = "1"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "serve", *places, *flags], stdout=output, stderr=output, cwd=folder, env=inherited | (env or {})
        )
    try:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not (ready := re.search(r"REST on (\S+), gRPC on (\S+:\d+)", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        with httpx.Client(base_url=ready[1], timeout=120, trust_env=False) as client:
            yield Server(client, ready[2], process, log)
    finally:
        process.terminate()
        process.wait(60)
