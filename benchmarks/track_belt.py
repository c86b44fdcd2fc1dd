"""Writes a sequence in which a labelled set's photos slide past the camera, as if on a belt: LABELS FOLDER.

The objects are real and their boxes are their makers', but the motion is simulated. Its speed swings by half.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from lookalike.datasets.sources import read_labels

RATE, FRAMES, SIDE, PIXELS_A_SECOND = 10, 120, 448, 110


def main(labels: Path, folder: Path) -> None:
    time_F = np.arange(FRAMES) / RATE
    left_F = np.round(PIXELS_A_SECOND * (time_F + np.sin(time_F) / 2)).astype(int)
    images = read_labels(labels, decode=False).images[: left_F[-1] // SIDE + 2]
    belt = Image.new("RGB", (SIDE * len(images), SIDE))
    for at, image in enumerate(images):
        belt.paste(image.pixels().resize((SIDE, SIDE)), (at * SIDE, 0))
    boxes_N4 = np.concatenate([(image.unit_boxes_M4 + np.array([at, 0] * 2)) * SIDE for at, image in enumerate(images)])
    (folder / "img1").mkdir(parents=True)
    (folder / "gt").mkdir()
    rows = []
    for number, left in enumerate(left_F.tolist(), 1):
        belt.crop((left, 0, left + SIDE, SIDE)).save(folder / "img1" / f"{number:06}.jpg", quality=90)
        for index, (x1, y1, x2, y2) in enumerate((boxes_N4 - [left, 0, left, 0]).clip(0, SIDE), 1):
            if x2 - x1 > (boxes_N4[index - 1, 2] - boxes_N4[index - 1, 0]) / 3:
                rows.append([number, index, x1, y1, x2 - x1, y2 - y1, 1, 1, 1])
    np.savetxt(folder / "gt" / "gt.txt", rows, "%g", ",")
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={RATE}\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
