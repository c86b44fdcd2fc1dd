"""Everything about GPU serving that needs a GPU: the kernel, each backend's results and speed, and the whole service.

    python benchmarks/gpu_check.py --backbone-dir WEIGHTS [--labels DATASET]

WEIGHTS holds the towers' files (see docs/export.md). Nothing is downloaded. Each part runs in its own process, so
that a crash stops no other. The exit code is 0 only if every part that was asked for ran and passed.
"""

import argparse
import logging
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from load_setup import picture, saved
from speed_peers import median_ms

from lookalike.export.limits import MAX_BATCH
from lookalike.export.runners import NoGpu
from lookalike.export.verify import HALF_TOLERANCE
from lookalike.models.checkpoint import SHIPPED_INTERACTIONS
from lookalike.models.detr_vip.input_size import input_size_wh
from lookalike.models.layers.deformable import sample_with_grids
from lookalike.service.backends.engine import Engine, open_pairs_engine
from lookalike.service.backends.startup import gpu_name
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.pipeline import detect
from lookalike.service.schema.messages import DetectRequest, Example
from lookalike.service.settings import Options, Settings

BACKENDS = {
    "torch": {"backend": "torch", "precision": "float16"},
    "torch-eager": {"backend": "torch", "precision": "float16", "cuda_graphs": False},
    "torch-float32": {"backend": "torch", "precision": "float32"},
    "onnx": {"backend": "onnx", "precision": "float16"},
    "tensorrt": {"backend": "tensorrt", "precision": "float16"},
}
PARTS = ("kernel", *BACKENDS, "service")
MOST_AP_LOST = 0.5
BOX_14 = np.array([[0.34, 0.09, 0.47, 0.25]], np.float32)


def require(passed: bool, finding: str) -> None:
    print(f"  {'ok' if passed else 'FAILED'}: {finding}", flush=True)
    if not passed:
        sys.exit(1)


def check_kernel() -> None:
    import kernel_cases  # in tests/, which load_setup puts on the path

    from lookalike.models.layers.deformable_kernel import sample_fused

    for dtype in (torch.float32, torch.float16):
        for shape in kernel_cases.SHAPES:
            kernel_cases.assert_matches_the_reference(sample_fused, shape, dtype, "cuda")
        print(f"  ok: matches the reference in {dtype} at {len(kernel_cases.SHAPES)} shapes")
    for batch in (1, MAX_BATCH):
        given = kernel_cases.inputs((batch, 300, 8, 32, 4, [(64, 86), (32, 43)]), torch.float16, "cuda")
        fused_ms, reference_ms = (median_ms(partial(run, *given)) for run in (sample_fused, sample_with_grids))
        print(f"  a decoder layer's sampling at batch {batch}: {fused_ms:.3f} ms, against {reference_ms:.3f} ms")


def best_scores(engine: Engine, rgb_HW3: np.ndarray, prompts_KE: np.ndarray) -> np.ndarray:
    found = engine.detect(engine.encode_image(rgb_HW3), prompts_KE, np.ones(len(prompts_KE), bool))
    return torch.from_numpy(np.sort(found.logits_QK.max(1))[-10:]).sigmoid().numpy()


def check_backend(given: argparse.Namespace, settings: Settings) -> None:
    from harness import COIN, coins_hit

    start, detector = time.perf_counter(), Detector(settings)
    open_pairs_engine(settings, SHIPPED_INTERACTIONS)
    print(f"  ok: both models started, and agreed with ONNX Runtime, in {time.perf_counter() - start:.0f} s")
    reply = detect(detector, DetectRequest(image=saved(picture("coins")), examples=[COIN]))
    hits = coins_hit(reply.model_dump()["detections"]).count(1)
    require(hits == 24, f"one box finds {hits} of 24 coins")

    def pixels(name: str, size_wh: tuple[int, int] = (640, 480)) -> np.ndarray:
        return np.asarray(picture(name).convert("RGB").resize(input_size_wh(*size_wh, detector.network)))

    engine, photos = detector.engine, [pixels(name) for name in ("coins", "astronaut", "coffee", "rocket")]
    prompts_1E = engine.encode_prompts(engine.encode_image(photos[0]), BOX_14)
    scores = partial(best_scores, engine, prompts_KE=prompts_1E)
    alone = np.array([scores(photo) for photo in photos])
    require(np.array_equal(alone, [scores(photo) for photo in photos]), "a repeated request gives the same bits")

    reference = Detector(Settings(**places(given), precision="float32"))
    rare = {"a long strip": (pixels("coins", (4000, 500)), 1), "1,203 prompts": (photos[0], 1203)}
    for name, (rgb_HW3, count) in rare.items():
        ours, theirs = (
            best_scores(each.engine, rgb_HW3, prompts_1E.repeat(count, 0)) for each in (detector, reference)
        )
        gap = np.abs(ours - theirs).max()
        require(gap < HALF_TOLERANCE, f"with {name}, scores are within {gap:.1g} of the CPU's")

    with ThreadPoolExecutor(3 * MAX_BATCH) as callers:
        for _ in range(2):  # the first round records the graphs
            start, together = time.perf_counter(), list(callers.map(scores, photos * given.rounds))
            rate = len(together) / (time.perf_counter() - start)
    gap = np.abs(np.reshape(together, (-1, *alone.shape)) - alone).max()
    require(gap < HALF_TOLERANCE / 2, f"among other requests, scores move by {gap:.1g} at most")
    each_ms = median_ms(partial(scores, photos[0]))
    print("  pixels to boxes at {1} x {0}, one prompt given:".format(*photos[0].shape), end=" ")
    print(f"{each_ms:.1f} ms alone (the aim is 4), {rate:,.1f} images/s in batches (the aim is 1,000)")

    if given.labels:
        ours, theirs = (visual_i_ap(each, given.labels, given.images) for each in (detector, reference))
        require(ours >= theirs - MOST_AP_LOST, f"Visual-I AP is {ours:.2f}, against {theirs:.2f} in float32 on the CPU")
    else:
        print("  not measured: AP, which needs --labels")


def visual_i_ap(detector: Detector, labels: Path, most_images: int) -> float:
    """With the first box of each class in an image as its example."""
    from lookalike.datasets.sources import read_labels
    from lookalike.training.evaluation.average_precision import DETECTION, average_precision

    truth, rows = read_labels(labels, "test", decode=False), []
    truth = replace(truth, images=[image for image in truth.images if image.labels][:most_images])
    for index, image in enumerate(truth.images):
        seen = detector.images.encode(image.path.read_bytes())
        scale_4 = np.array([seen.width / image.width, seen.height / image.height] * 2)
        boxes = {name: image.boxes_M4[image.labels.index(name)] * scale_4 for name in image.classes}
        examples = [Example(label=name, box=box.tolist()) for name, box in boxes.items()]
        reply = detect(detector, DetectRequest(image=seen.file, examples=examples, threshold=0))
        rows += [(index, truth.classes.index(x.label), x.score, x.box / scale_4) for x in reply.detections]
    return average_precision(truth, np.array(rows, DETECTION))["AP"]


def places(given: argparse.Namespace) -> dict:
    return {"backbone_dir": given.backbone_dir.resolve(), "cache_dir": given.cache_dir.resolve()}


def run_part(given: argparse.Namespace) -> None:
    logging.basicConfig(format="  %(message)s", stream=sys.stdout)
    logging.getLogger("lookalike").setLevel(logging.INFO)
    if given.part == "kernel":
        check_kernel()
    elif given.part == "service":
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in places(given).items()]
        parts = ["visual-i", "visual-g", "register", "interactions", "yoloe", "owlv2", "grounding-dino", "ceiling"]
        speed = [sys.executable, Path(__file__).with_name("speed.py"), "--device", given.device, "--callers", "1", "32"]
        sys.exit(subprocess.run([*speed, *flags, "--only", *parts]).returncode)
    else:
        check_backend(given, Settings(**places(given), **BACKENDS[given.part], device=given.device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backbone-dir", type=Path, required=True)
    parser.add_argument("--labels", type=Path, help="a labelled set, as for `lookalike eval`, to compare AP on")
    parser.add_argument("--images", type=int, default=200, help="the most of them to score")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=250, help="of four images, to time batches with")
    parser.add_argument("--cache-dir", type=Path, default=Options().cache_dir)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu rehearses the torch parts")
    parser.add_argument("--part", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.part:
        return run_part(given)
    try:
        print(f"{gpu_name() if given.device == 'cuda' else 'No GPU: a rehearsal'}, PyTorch {torch.__version__}")
    except NoGpu as error:
        sys.exit(f"Nothing was checked: {error}")
    failed, offline = [], os.environ | {"HF_HUB_OFFLINE": "1"}
    for part in given.only:
        print(f"\n{part}", flush=True)
        if subprocess.run([sys.executable, *sys.argv, "--part", part], env=offline).returncode:
            failed.append(part)
    print(f"\nPassed: {', '.join(part for part in given.only if part not in failed) or 'nothing'}")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
