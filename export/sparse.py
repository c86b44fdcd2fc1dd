"""python -m lookalike.export.sparse

Writes the shipped graph that stands in for the `features` stage of any `small` detector on a CPU.
"""

import onnx
import torch

from lookalike.export.stages import SPARSE_GRAPH, feature_names
from lookalike.export.trace import FeaturesStage, image_axes, trace
from lookalike.models.detr_vip.config import PRESETS, Dinov2Tower
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.towers.sparse_dinov2 import SparseDinov2


def make_sparse(model: DetrVip) -> None:
    tower = SparseDinov2(Dinov2Tower())
    tower.load_state_dict(model.trunk.tower.state_dict())
    model.trunk.tower = tower


@torch.no_grad()
def trace_sparse() -> onnx.ModelProto:
    model = DetrVip(PRESETS["small"])
    make_sparse(model)
    step = model.config.size_step
    rgb = torch.zeros(1, step * 32, step * 43, 3, dtype=torch.uint8)
    return trace(FeaturesStage(model), (rgb,), (image_axes(step),), ["rgb"], feature_names(model.config))


if __name__ == "__main__":
    onnx.save(trace_sparse(), SPARSE_GRAPH)
