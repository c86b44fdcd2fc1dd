"""Resident memory of a `Scene` over a simulated hour at 3 frames a second, in which a new object passes each second."""

import time

import numpy as np
import psutil

from lookalike.service.schema.messages import Detection, DetectResponse
from lookalike.service.tracking.messages import TrackOptions
from lookalike.service.tracking.scene import Scene
from lookalike.service.tracking.thresholds import Thresholds

RATE, MINUTES, PIXELS_A_SECOND, IN_VIEW, SIDE, MISSED_SHARE = 3, 60, 60, 10, 40, 0.1


def main() -> None:
    gate = {"name": "gate", "points": [[300, 0], [300, 480]]}
    bay = {"name": "bay", "points": [[400, 0], [500, 0], [500, 480], [400, 480]]}
    scene, rng = Scene(TrackOptions.parse({"lines": [gate], "zones": [bay]})), np.random.default_rng(0)
    pixels, start = rng.integers(256, size=(480, 640, 3), dtype=np.uint8), time.process_time()
    rest = {"counts": {}, "truncated": False, "warnings": [], "model": "", "prompt_set_version": None}
    for frame in range(1, RATE * 60 * MINUTES + 1):
        time_s, found = frame / RATE, []
        for born_s in range(max(0, int(time_s) - IN_VIEW + 1), int(time_s) + 1):
            x, y = (time_s - born_s) * PIXELS_A_SECOND, born_s * 163 % 440
            box = (rng.normal(0, 2, 4) + np.array([x, y, x + SIDE, y + SIDE])).tolist()
            found += [Detection(label="box", score=0.7, box=box)] * (rng.random() > MISSED_SHARE)
        reply = DetectResponse(width=640, height=480, detections=found, threshold=0.15, **rest)
        totals = scene.update(time_s, reply, Thresholds(0.3), pixels).totals
        if time_s % 600 == 0:
            true_count = int(time_s - (300 - SIDE / 2) / PIXELS_A_SECOND) + 1
            print(
                f"{time_s / 60:.0f} minutes: {psutil.Process().memory_info().rss / 2**20:.1f} MiB, "
                f"{totals.lines['gate']['box']['in']} crossings of {true_count}, "
                f"{1000 * (time.process_time() - start) / frame:.1f} ms a frame",
                flush=True,
            )


if __name__ == "__main__":
    main()
