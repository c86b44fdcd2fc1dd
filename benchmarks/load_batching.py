"""Whether running several images through the backbone at once would pay, and what it would do to their features."""

import timeit
from functools import partial

import numpy as np
import onnxruntime
from load_setup import options, picture

from lookalike.export.stages import graph_path
from lookalike.models.checkpoint import SHIPPED_DETECTOR
from lookalike.models.detr_vip.input_size import input_size_wh
from lookalike.service.backends.cpu import CpuEngine
from lookalike.service.runtime.model_cache import read_model
from lookalike.service.settings import Settings

PHOTOS = ("astronaut", "coffee", "chelsea", "rocket")


def main() -> None:
    given = options(__doc__)
    model, settings = read_model(SHIPPED_DETECTOR), onnxruntime.SessionOptions()
    folder = CpuEngine.open(Settings(cache_dir=given.cache_dir), model).folder
    settings.intra_op_num_threads = int(given.threads or 0)
    session = onnxruntime.InferenceSession(graph_path(folder, "features"), settings)
    size_wh = input_size_wh(640, 480, model.header.config)
    rgb_BHW3 = np.stack([picture(name).resize(size_wh) for name in PHOTOS * 2])
    alone = session.run(None, {"rgb": rgb_BHW3[:1]})[0]
    for size in (1, 2, 4, 8):
        run = partial(session.run, None, {"rgb": rgb_BHW3[:size]})
        change = np.linalg.norm(run()[0][:1] - alone) / np.linalg.norm(alone)
        each_ms = 1000 * min(timeit.repeat(run, number=1, repeat=5)) / size
        print(f"batch of {size}: {each_ms:.0f} ms an image; the first image's features move by {change:.1%}")


if __name__ == "__main__":
    main()
