"""From a YOLO folder to a running server, with the shipped head and the real commands."""

import subprocess
import sys

import numpy as np
from harness import COIN_CENTRES, picture, running_server

CORE = 28
"""The side of the box taught for each coin. The shipped head boxes whole coins, which are 36 to 64 pixels wide."""


def lookalike(*arguments):
    subprocess.run([sys.executable, "-m", "lookalike", *arguments], check=True)


def cores_found(server, photo):
    x, y = COIN_CENTRES[2]
    example = {"label": "core", "box": [x - CORE / 2, y - CORE / 2, x + CORE / 2, y + CORE / 2]}
    detections = server.detect(photo, examples=[example], threshold=0, max_detections=24)["detections"]
    boxes = np.array([detection["box"] for detection in detections])
    cores = np.tile(COIN_CENTRES, 2) + np.array([-1, -1, 1, 1]) * CORE / 2
    return (np.abs(boxes[:, None] - cores).max(-1) < 4).any(0).sum()


def test_a_fine_tuned_head_is_exported_and_serves_what_it_was_taught(tmp_path, server, cache_dir):
    photo, data = picture("coins"), tmp_path / "my coins"
    data.mkdir()
    photo.save(data / "coins.png")
    width, height = photo.size
    lines = [f"0 {x / width} {y / height} {CORE / width} {CORE / height}\n" for x, y in COIN_CENTRES]
    (data / "coins.txt").write_text("".join(lines))
    (data / "classes.txt").write_text("core\n")

    quickly = ["--set", "optimiser.warmup_steps=0", "--set", "batch_size=1", "--set", "prompting.images_per_class=1"]
    lookalike("train", "--data", data, "--output", tmp_path / "run", "--steps", "16", *quickly)
    lookalike("export", tmp_path / "run" / "checkpoint.safetensors", tmp_path / "model")
    with running_server(tmp_path / "server", cache_dir, "--model", tmp_path / "model") as tuned:
        assert cores_found(tuned, photo) >= 18
    assert cores_found(server, photo) <= 6
