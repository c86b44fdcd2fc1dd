"""Counting on large photos: mosaics of a labelled set's images, each prompted with three of its boxes."""

import io
import math
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from load_setup import options, peak_resident_bytes, picture, scratch, serving

from lookalike.datasets.labels import LabelledSet
from lookalike.datasets.sources import read_labels
from lookalike.service.settings import MIB

SIDE, OBJECTS = 4000, 1000


def mosaic(labelled: LabelledSet, side: int, filled: float) -> tuple[bytes, np.ndarray]:
    """A JPEG with about `OBJECTS` of the commonest class in every `SIDE` squared, and their boxes.

    Only the share `filled` of its cells get a photo, and the rest show a wall.
    """
    ((label, total),) = Counter(label for image in labelled.images for label in image.labels).most_common(1)
    images, rng = [image for image in labelled.images if label in image.labels], np.random.default_rng(0)
    wanted, aspect = OBJECTS * (side / SIDE) ** 2 * len(images) / total, images[0].width / images[0].height
    columns, rows = (max(1, round(math.sqrt(wanted * ratio))) for ratio in (1 / aspect, aspect))
    photo, cell_wh, boxes = picture("brick").convert("RGB").resize((side, side)), (side // columns, side // rows), []
    cells = list(enumerate(np.resize(rng.permutation(len(images)), rows * columns)))
    for at, index in cells[: math.ceil(filled * len(cells))]:
        image, corner = images[index], (at % columns * cell_wh[0], at // columns * cell_wh[1])
        photo.paste(image.pixels().resize(cell_wh), corner)
        boxes.append(image.unit_boxes_M4[np.array(image.labels) == label] * (cell_wh * 2) + corner * 2)
    file = io.BytesIO()
    photo.save(file, "JPEG", quality=90)
    return file.getvalue(), np.concatenate(boxes)


def main() -> None:
    given = options(__doc__, "labels", side=SIDE, filled=1.0)
    with scratch() as folder, serving(given, folder) as server:
        server.http.timeout, process = 900, psutil.Process(server.process.pid)
        for path in given.labels:
            file, boxes = mosaic(read_labels(Path(path), decode=False), given.side, given.filled)
            examples = [{"box": box} for box in np.random.default_rng(0).permutation(boxes)[:3].tolist()]
            start = sum(process.cpu_times()[:2])
            reply = server.detect(file, examples=examples)
            count, size = len(reply["detections"]), np.median(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)))
            print(
                f"{Path(path).name}: {len(boxes)} objects of {size:.0f} pixels, counted {count} "
                f"({count / len(boxes) - 1:+.1%}) in {sum(process.cpu_times()[:2]) - start:.0f} CPU seconds",
                *reply["warnings"],
            )
            sys.stdout.flush()
        print(f"peak resident: {peak_resident_bytes(server) / MIB:.0f} MiB")


if __name__ == "__main__":
    main()
