"""Checks exported graphs against PyTorch, on real photos and at sizes other than those they were traced at."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
import torch
from PIL import Image

from lookalike.export.stages import feature_names
from lookalike.export.trace import DetectStage, FeaturesStage, PromptsStage
from lookalike.models.detr_vip.model import DetrVip

TOLERANCE = 2e-3
"""For scores and normalised boxes. For features and prompts it is relative to their largest value."""

COMPARED_QUERIES = 20
EXAMPLE_BOXES = [
    [(0.45, 0.25, 0.25, 0.3), (0.7, 0.7, 0.3, 0.2)],
    [(0.5, 0.5, 0.6, 0.7), (0.05, 0.95, 0.1, 0.1)],
    [(0.2, 0.6, 0.15, 0.4), (0.5, 0.5, 0.5, 0.5)],
    [(0.9, 0.1, 0.2, 0.2), (0.3, 0.3, 0.1, 0.1)],
]


class ExportMismatch(ValueError):
    pass


def verify(model: DetrVip, graphs: Mapping[str, onnx.ModelProto], photos: Sequence[Image.Image]) -> float:
    """The largest difference found. Raises `ExportMismatch` if it is above `TOLERANCE`."""
    sessions = {
        stage: onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
        for stage, graph in graphs.items()
    }
    step, cells = model.config.size_step, model.config.image_side // model.config.size_step
    wide, tall = (step * (cells + 2), step * (cells * 3 // 4)), (step * (cells * 2 // 3), step * cells)
    # One image with one prompt; then batches of three, with several prompts and some padding.
    cases = [([photo.resize(wide)], 1, 1) for photo in photos]
    cases.append(([photos[index % len(photos)].resize(tall) for index in range(3)], 4, 2))

    worst = 0.0
    for images, groups, boxes in cases:
        for stage, difference in _differences(model, sessions, np.array(images), groups, boxes).items():
            if not difference <= TOLERANCE:  # NaN fails too
                raise ExportMismatch(
                    f"the {stage} graph differs from PyTorch by {difference:.2g}; the limit is {TOLERANCE}"
                )
            worst = max(worst, difference)
    return worst


@torch.no_grad()
def _differences(
    model: DetrVip, sessions: Mapping[str, onnxruntime.InferenceSession], rgb: np.ndarray, groups: int, boxes: int
) -> dict[str, float]:
    """Each stage is given PyTorch's inputs, so that a difference is found in the stage that causes it."""
    boxes_BGN4 = torch.tensor(EXAMPLE_BOXES)[:groups, :boxes].repeat(len(rgb), 1, 1, 1)
    valid_BGN, valid_BK = torch.ones(boxes_BGN4.shape[:3], dtype=torch.bool), torch.ones(len(rgb), groups).bool()
    valid_BGN[:, -1, 1:] = valid_BK[1:, -1] = False
    present_BK = (torch.arange(groups) == 0).repeat(len(rgb), 1)

    maps = FeaturesStage(model)(torch.from_numpy(rgb))
    (prompts,) = PromptsStage(model)(maps, boxes_BGN4, valid_BGN)
    logits, detected, *_ = DetectStage(model)(maps, prompts, valid_BK, present_BK)

    def run(stage: str, **inputs: torch.Tensor) -> list[torch.Tensor]:
        inputs |= dict(zip(feature_names(model.config), maps, strict=True))
        feed = {value.name: inputs[value.name].contiguous().numpy() for value in sessions[stage].get_inputs()}
        return [torch.from_numpy(output) for output in sessions[stage].run(None, feed)]

    their_logits, their_boxes, *_ = run("detect", prompts=prompts, valid=valid_BK, present=present_BK)
    # Queries whose proposals nearly tie may swap places, so each of the best is compared with its closest match.
    ours, theirs = torch.cat([logits.sigmoid(), detected], -1), torch.cat([their_logits.sigmoid(), their_boxes], -1)
    best = logits.amax(-1).argsort(descending=True)[:, :COMPARED_QUERIES]
    return {
        "features": _relative(maps, run("features", rgb=torch.from_numpy(rgb))),
        "prompts": _relative([prompts], run("prompts", boxes=boxes_BGN4, valid=valid_BGN)),
        "detect": float(torch.cdist(ours, theirs, p=torch.inf).amin(-1).gather(1, best).max()),
    }


def _relative(expected: Sequence[torch.Tensor], found: Sequence[torch.Tensor]) -> float:
    return float(torch.stack([(a - b).abs().max() / a.abs().max() for a, b in zip(expected, found, strict=True)]).max())
