"""The TensorRT plugin that launches the fused kernel. Importing this registers it, which parsing and loading need.

It is an IPluginV3 of Python callbacks. The ahead-of-time form would need no Python, but it is reported to leak GPU
memory whenever a shape changes (github.com/NVIDIA/TensorRT/issues/4849), and a service's shapes change all the time.
"""

from collections.abc import Sequence
from typing import Any

import tensorrt as trt

from lookalike.export.plugin_graph import PLUGIN
from lookalike.models.layers.deformable_kernel import Call, launch


class DeformableAttention(trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime):
    """Holds no state: every size is read from the tensors."""

    def __init__(self) -> None:
        for base in DeformableAttention.__bases__:
            base.__init__(self)
        self.plugin_name, self.plugin_version, self.plugin_namespace = PLUGIN, "1", ""
        self.num_outputs = 1

    def get_output_data_types(self, input_types: Sequence[Any]) -> list[Any]:
        return [input_types[0]]

    def get_output_shapes(self, inputs: Sequence[Any], shape_inputs: Sequence[Any], builder: Any) -> list[Any]:
        first_map, location = inputs[0], inputs[-2]
        return [trt.DimsExprs([location[0], location[1], first_map[3]])]

    def supports_format_combination(self, position: int, in_out: Sequence[Any], inputs: int) -> bool:
        tensor, map_type = in_out[position].desc, in_out[0].desc.type
        wanted = trt.float32 if position in (inputs - 2, inputs - 1) else map_type
        is_float = map_type in (trt.float16, trt.float32)
        return is_float and tensor.type == wanted and tensor.format == trt.TensorFormat.LINEAR

    def enqueue(
        self,
        input_descriptions: Sequence[Any],
        output_descriptions: Sequence[Any],
        inputs: Sequence[int],
        outputs: Sequence[int],
        workspace: int,
        stream: int,
    ) -> None:
        *map_shapes, location_shape, _ = (tuple(description.dims) for description in input_descriptions)
        half = input_descriptions[0].type == trt.float16
        launch(Call([*inputs, *outputs], map_shapes, location_shape, half), stream)

    def get_capability_interface(self, capability: Any) -> DeformableAttention:
        return self

    def get_fields_to_serialize(self) -> Any:
        return CREATOR.field_names  # a new collection would need converting, which fails on a thread of TensorRT's own

    def clone(self) -> DeformableAttention:
        return DeformableAttention()

    def attach_to_context(self, context: Any) -> DeformableAttention:
        return DeformableAttention()

    # TensorRT insists on these three.
    def configure_plugin(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None: ...

    def on_shape_change(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None: ...

    def set_tactic(self, tactic: int) -> None: ...


class Creator(trt.IPluginCreatorV3One):
    def __init__(self) -> None:
        trt.IPluginCreatorV3One.__init__(self)
        self.name, self.plugin_version, self.plugin_namespace = PLUGIN, "1", ""
        self.field_names = trt.PluginFieldCollection([])

    def create_plugin(self, name: str, fields: Any, phase: Any) -> DeformableAttention:
        return DeformableAttention()


CREATOR = Creator()
trt.get_plugin_registry().register_creator(CREATOR, "")
