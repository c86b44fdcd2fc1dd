"""Checks one runtime against another, on real photos and at sizes other than those the graphs were traced at."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import torch
from PIL import Image

from lookalike.export.runners import OnnxRunner, Runner, Tensors, TorchRunner
from lookalike.export.stages import GATE
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.model import DetrVip

TOLERANCE = 2e-3
"""For scores and normalised boxes. For features and prompts it is relative to their largest value."""
HALF_TOLERANCE = 5e-2

COMPARED_QUERIES = 20
EXAMPLE_BOXES = [
    [(0.45, 0.25, 0.25, 0.3), (0.7, 0.7, 0.3, 0.2)],
    [(0.5, 0.5, 0.6, 0.7), (0.05, 0.95, 0.1, 0.1)],
    [(0.2, 0.6, 0.15, 0.4), (0.5, 0.5, 0.5, 0.5)],
    [(0.9, 0.1, 0.2, 0.2), (0.3, 0.3, 0.1, 0.1)],
]

Case = tuple[str, Tensors, Tensors]
"""A stage, its inputs, and the outputs that are expected."""


class ExportMismatch(ValueError):
    pass


def verify(model: DetrVip, graphs: Mapping[str, onnx.ModelProto], photos: Sequence[Image.Image]) -> float:
    """The graphs' largest difference from PyTorch. Raises `ExportMismatch` if it is above `TOLERANCE`."""
    cases = record_cases(TorchRunner(model), model.config, photos)
    return check(OnnxRunner(graphs), [case for case in cases if case[0] in graphs], "PyTorch")


def record_cases(reference: Runner, config: DetrVipConfig, photos: Sequence[Image.Image]) -> list[Case]:
    """Every stage gets the reference's inputs, so that a difference is found in the stage that causes it."""
    step, cells = config.size_step, config.image_side // config.size_step
    wide, tall = (step * (cells + 2), step * (cells * 3 // 4)), (step * (cells * 2 // 3), step * cells)
    # One image with one prompt; then a batch of three, with several prompts and some padding.
    batches = [([photo.resize(wide)], 1, 1) for photo in photos]
    batches.append(([photos[index % len(photos)].resize(tall) for index in range(3)], 4, 2))
    cases: list[Case] = []

    def run(stage: str, **inputs: torch.Tensor) -> Tensors:
        cases.append((stage, inputs, reference(stage, inputs)))
        return cases[-1][2]

    for images, groups, boxes in batches:
        boxes_BGN4 = torch.tensor(EXAMPLE_BOXES)[:groups, :boxes].repeat(len(images), 1, 1, 1)
        valid_BGN, valid_BK = torch.ones(boxes_BGN4.shape[:3]).bool(), torch.ones(len(images), groups).bool()
        valid_BGN[:, -1, 1:] = valid_BK[1:, -1] = False
        present_BK = (torch.arange(groups) == 0).repeat(len(images), 1)
        maps = run("features", rgb=torch.from_numpy(np.array(images)))
        prompts = run("prompts", **maps, boxes=boxes_BGN4, valid=valid_BGN)
        for stage in ["detect", GATE] if config.compact else ["detect"]:
            run(stage, **maps, **prompts, valid=valid_BK, present=present_BK)
    return cases


def check(
    runner: Runner, cases: Sequence[Case], reference: str, tolerance: float = TOLERANCE, device: str = "cpu"
) -> float:
    """The largest difference found. Raises `ExportMismatch` if it is above `tolerance`."""
    worst = 0.0
    for stage, inputs, expected in cases:
        found = runner(stage, {name: tensor.to(device) for name, tensor in inputs.items()})
        difference = _difference(expected, {name: tensor.cpu() for name, tensor in found.items()})
        if not difference <= tolerance:  # NaN fails too
            raise ExportMismatch(
                f"the {stage} stage differs from {reference} by {difference:.2g}; the limit is {tolerance}"
            )
        worst = max(worst, difference)
    return worst


def _difference(expected: Tensors, found: Tensors) -> float:
    if not all(tensor.isfinite().all() for tensor in found.values()):
        return torch.inf
    if "logits" in expected:
        # Queries whose proposals nearly tie may swap places, so each of the best is compared with its closest match.
        ours, theirs = (_query_rows(outputs) for outputs in (expected, found))
        best = expected["logits"].amax(-1).argsort(descending=True)[:, :COMPARED_QUERIES]
        return float(torch.cdist(ours, theirs, p=torch.inf).amin(-1).gather(1, best).max())
    if "presence" in expected:
        return float((expected["presence"] - found["presence"]).abs().max() / 4)  # the most that a score can move
    return float(torch.stack([(x - found[name]).abs().max() / x.abs().max() for name, x in expected.items()]).max())


def _query_rows(outputs: Tensors) -> torch.Tensor:
    appearance = [outputs["detected_look"]] if "detected_look" in outputs else []
    return torch.cat([outputs["logits"].sigmoid(), outputs["detected"], *appearance], -1)
