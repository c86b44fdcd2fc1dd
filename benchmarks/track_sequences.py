"""Sequences in the MOTChallenge layout, and the detector's replies on their frames, which are worked out once."""

import configparser
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from lookalike import Client
from lookalike.service.schema.messages import DetectResponse

WIDTH = 640
"""Wider frames are scaled down to this, like a camera's second stream, which halves the detector's time."""
LOWEST_SCORE = 0.05
SLOW_RATE = 3
FULL_RATE_FRAMES = {"PETS09-S2L1": 210, "MOT16-09": 360, "MOT16-11": 300}
"""Of these long sequences, only the first so many frames are used at the full rate."""
PEOPLE = ("PETS", "KITTI", "MOT")
"""These are prompted with the name "person". Any other is prompted with the first three boxes of its first frame."""


class Sequence:
    def __init__(self, folder: Path, cache: Path) -> None:
        info = configparser.ConfigParser()
        info.read(folder / "seqinfo.ini")
        self.name, self.rate = folder.name, float(info["Sequence"]["frameRate"])
        self._files = sorted((folder / "img1").iterdir())
        self.truth = np.loadtxt(folder / "gt" / "gt.txt", delimiter=",")
        """Rows of frame (from 1), id, x, y, width, height, whether it counts, class and visibility."""
        self.truth[:, 2:6] *= self.image(0).width / Image.open(self._files[0]).width

        full, slow = FULL_RATE_FRAMES.get(self.name, len(self._files)), len(self._files)
        step = round(self.rate / SLOW_RATE)
        self.runs = {
            self.rate / step: [range(start, slow, step) for start in range(step if slow == full else 1)],
            self.rate: [range(full)],
        }
        """By frame rate. If every frame is at hand, each possible first frame gives a slow run."""
        cache.mkdir(parents=True, exist_ok=True)
        self._cache = cache / f"{self.name}.jsonl"
        self._cache.touch()
        rows = map(json.loads, self._cache.read_text().splitlines())
        self.answers = {frame: (DetectResponse.parse(reply), cpu_s) for frame, reply, cpu_s in rows}
        """By frame from 0: its reply, and the CPU seconds that it took."""

    def image(self, frame: int) -> Image.Image:
        image = Image.open(self._files[frame])
        image.thumbnail((WIDTH, WIDTH), reducing_gap=1)
        return image.convert("RGB")

    def detect(self) -> None:
        frames = dict.fromkeys(frame for runs in self.runs.values() for run in runs for frame in run)
        if not (missing := [frame for frame in frames if frame not in self.answers]):
            return
        with tempfile.TemporaryDirectory() as data, Client(settings={"threads": 1, "data_dir": data}) as client:
            client.get_model()
            search: dict = {"classes": ["person"]}
            if not self.name.startswith(PEOPLE):
                first_N4 = self.truth[self.truth[:, 0] == 1][:3, 2:6]
                examples = [{"box": [x, y, x + width, y + height]} for x, y, width, height in first_N4.tolist()]
                client.put_prompt_set("objects", [{"image": self.image(0), "examples": examples}])
                search = {"prompt_set": "objects"}
            for frame in missing:
                image, start = self.image(frame), time.process_time()
                reply = client.detect(image, threshold=LOWEST_SCORE, **search)
                self.answers[frame] = reply, time.process_time() - start
                with self._cache.open("a") as file:
                    print(json.dumps([frame, reply.model_dump(), self.answers[frame][1]]), file=file)
