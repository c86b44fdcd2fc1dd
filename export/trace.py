"""PyTorch to ONNX graphs that hold no weights."""

import copy
from typing import Any

import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from torch import Tensor, nn

from lookalike.export.stages import OPSET, WEIGHT_PREFIX, feature_names, output_names
from lookalike.models.boxes import cxcywh_to_xyxy
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.tensors import ImageFeatures
from lookalike.models.layers.deformable import sample_with_gathers, use_operation


class Stage(nn.Module):
    """One stage of the network, with the flat inputs and outputs of its graph."""

    def __init__(self, model: DetrVip) -> None:
        super().__init__()
        self.model = model

    def features(self, maps: list[Tensor]) -> ImageFeatures:
        levels = self.model.config.levels
        return ImageFeatures(maps[:levels], *maps[levels:])


class FeaturesStage(Stage):
    def forward(self, rgb: Tensor) -> list[Tensor]:
        levels, appearance = self.model.encode_image(rgb)
        return levels if appearance is None else [*levels, appearance]


class PromptsStage(Stage):
    def forward(self, maps: list[Tensor], boxes: Tensor, valid: Tensor) -> list[Tensor]:
        return [self.model.encode_prompts(self.features(maps), boxes, valid)]


class DetectStage(Stage):
    def forward(self, maps: list[Tensor], prompts: Tensor, valid: Tensor, present: Tensor) -> list[Tensor]:
        outputs = self.model.detect(self.features(maps), prompts, valid, present)
        logits, boxes, appearance = outputs.layers[-1]
        compact_only = [] if appearance is None else [appearance, outputs.memory.gate_logits[0].amax(1)]
        return [logits, cxcywh_to_xyxy(boxes), *compact_only]


def image_axes(step: int) -> dict[int, Any]:
    """The height and width of `rgb`, which may be any multiples of `step`."""
    return {axis: step * torch.export.Dim(name, min=2, max=512) for axis, name in ((1, "rows"), (2, "columns"))}


@torch.no_grad()
def trace_stages(model: DetrVip) -> dict[str, onnx.ModelProto]:
    model = copy.deepcopy(model).eval()
    use_operation(model, sample_with_gathers)
    config, names = model.config, feature_names(model.config)

    # The example sizes all differ and are above 1, or the exporter would take them for constants or for each other.
    free = torch.export.Dim.DYNAMIC
    step = config.size_step
    cells = config.image_side // step
    rgb = torch.zeros(2, step * (cells - 1), step * (cells + 1), 3, dtype=torch.uint8)
    maps = [x.contiguous() for x in FeaturesStage(model)(rgb)]
    prompts, boxes = torch.zeros(2, 3, config.prompt_width), torch.full((2, 3, 5, 4), 0.5)
    two_free, three_free = {0: free, 1: free}, {0: free, 1: free, 2: free}
    map_axes = [three_free] * len(maps)

    def flags(*shape: int) -> Tensor:
        return torch.ones(shape, dtype=torch.bool)

    return {
        "features": trace(FeaturesStage(model), (rgb,), ({0: free} | image_axes(step),), ["rgb"], names),
        "prompts": trace(
            PromptsStage(model),
            (maps, boxes, flags(2, 3, 5)),
            (map_axes, three_free, three_free),
            [*names, "boxes", "valid"],
            ["prompts"],
        ),
        "detect": trace(
            DetectStage(model),
            (maps, prompts, flags(2, 3), flags(2, 3)),
            (map_axes, two_free, two_free, two_free),
            [*names, "prompts", "valid", "present"],
            output_names(config, "detect"),
        ),
    }


def trace(stage: nn.Module, example: tuple, axes: Any, inputs: list[str], outputs: list[str]) -> onnx.ModelProto:
    """`stage` holds the network as `.model`, whose weights become inputs of the graph."""
    program = torch.onnx.export(
        stage.eval(),
        example,
        dynamic_shapes=axes,
        input_names=inputs,
        output_names=outputs,
        opset_version=OPSET,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    graph, stored = program.model.graph, stage.state_dict()
    # Weights become inputs before the graph is simplified, so that none is folded into a constant.
    for name in [name for name in graph.initializers if name in stored]:
        weight = graph.initializers.pop(name)
        if weight.uses():
            weight.const_value, weight.name = None, WEIGHT_PREFIX + name.removeprefix("model.")
            graph.inputs.append(weight)
    onnxscript.optimizer.optimize(program.model)
    # Stack traces and the like would put the exporting machine's paths in the file.
    proto = onnx_ir.to_proto(program.model)
    for part in (
        proto,
        proto.graph,
        *proto.graph.node,
        *proto.graph.input,
        *proto.graph.output,
        *proto.graph.value_info,
    ):
        part.ClearField("metadata_props")
    return proto
