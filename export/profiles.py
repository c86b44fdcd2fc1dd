"""The input shapes that TensorRT engines are built for. Imports no TensorRT."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import onnx
import torch

from lookalike.export.limits import MAX_BATCH
from lookalike.export.stages import feature_names
from lookalike.export.trace import FeaturesStage
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.model import DetrVip

Shape = Sequence[int]


class Range(NamedTuple):
    least: Shape
    usual: Shape
    most: Shape

    def holds(self, shape: Shape) -> bool:
        return all(least <= size <= most for least, size, most in zip(self.least, shape, self.most, strict=True))


def shape_ranges(config: DetrVipConfig, stage: str) -> dict[str, Range]:
    """For every input that `stage` may have.

    TensorRT sets memory aside for the largest size on every axis at once, so long, thin images are left out.
    """
    corners = [
        _shapes(config, stage, batch=1, height=0.3, width=0.3, count=1, boxes=1),
        _shapes(config, stage, batch=4, height=0.8, width=1.075, count=4, boxes=1),
        _shapes(config, stage, batch=MAX_BATCH, height=1.6, width=1.6, count=64, boxes=2),
    ]
    return {name: Range(*(corner[name] for corner in corners)) for name in corners[0]}


def free_ranges(graph: onnx.ModelProto) -> dict[str, Range]:
    """For an interaction model, whose free axes are the images and then people, objects or pairs."""

    def shape(value: onnx.ValueInfoProto, images: int, count: int) -> Shape:
        return [images, *(axis.dim_value or count for axis in value.type.tensor_type.shape.dim[1:])]

    return {x.name: Range(shape(x, 1, 1), shape(x, 1, 16), shape(x, 2, 1024)) for x in graph.graph.input}


def fits(ranges: Mapping[str, Range], inputs: Mapping[str, torch.Tensor]) -> bool:
    return all(ranges[name].holds(tensor.shape) for name, tensor in inputs.items())


def _shapes(
    config: DetrVipConfig, stage: str, batch: int, height: float, width: float, count: int, boxes: int
) -> dict[str, Shape]:
    """`height` and `width` are in units of `image_side`."""
    sides = [round(side * config.image_side / config.size_step) * config.size_step for side in (height, width)]
    if stage == "features":
        return {"rgb": (batch, *sides, 3)}
    shapes = _map_shapes(config, batch, *sides)
    if stage == "prompts":
        return shapes | {"boxes": (batch, count, boxes, 4), "valid": (batch, count, boxes)}
    return shapes | {"prompts": (batch, count, config.prompt_width), "valid": (batch, count), "present": (batch, count)}


@cache
def _map_shapes(config: DetrVipConfig, batch: int, height: int, width: int) -> dict[str, Shape]:
    with torch.device("meta"):
        maps = FeaturesStage(DetrVip(config).eval())(torch.empty(batch, height, width, 3))
    return {name: tuple(x.shape) for name, x in zip(feature_names(config), maps, strict=True)}
