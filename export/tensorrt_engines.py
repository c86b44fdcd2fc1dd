"""Building and running TensorRT engines. With plugin.py, this is all the code that calls TensorRT."""

from collections.abc import Mapping
from pathlib import Path

import onnx
import tensorrt as trt
import torch

from lookalike.export import plugin  # noqa: F401  (registers itself)
from lookalike.export.profiles import Range
from lookalike.export.runners import Tensors

VERSION = trt.__version__
LOGGER = trt.Logger(trt.Logger.WARNING)
TORCH_TYPES = {trt.float32: torch.float32, trt.bool: torch.bool, trt.int64: torch.int64}


class TensorRtError(OSError):
    pass


def build_engine(graph: onnx.ModelProto, ranges: Mapping[str, Range], path: Path) -> None:
    """The graph's own types decide every layer's precision."""
    builder = trt.Builder(LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser, serialised = trt.OnnxParser(network, LOGGER), graph.SerializeToString()
    if not parser.parse(serialised):
        errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise TensorRtError(f"TensorRT cannot read the {path.stem} graph: {errors}")

    profile, config = builder.create_optimization_profile(), builder.create_builder_config()
    for value in graph.graph.input:
        profile.set_shape(value.name, *map(trt.Dims, ranges[value.name]))
    _require(config.add_optimization_profile(profile) >= 0, f"take the shapes of {path.stem}")
    config.clear_flag(trt.BuilderFlag.TF32)
    engine = builder.build_serialized_network(network, config)
    _require(engine is not None, f"build {path.stem}")
    path.write_bytes(engine)


class TensorRtRunner:
    """A `Runner` on PyTorch's current stream, for one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._runtime = trt.Runtime(LOGGER)  # must outlive its engines, as they must their contexts
        self._stages = {}
        for path in folder.glob("*.engine"):
            engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
            _require(engine is not None, f"load {path}")
            context = engine.create_execution_context()
            _require(context is not None, f"find the GPU memory for {path.stem}")
            self._stages[path.stem] = engine, context

    def __call__(self, stage: str, inputs: Tensors) -> Tensors:
        engine, context = self._stages[stage]
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        types = {name: TORCH_TYPES[engine.get_tensor_dtype(name)] for name in names}
        bound = {
            name: inputs[name].to(types[name]).contiguous()
            for name in names
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
        }
        for name, tensor in bound.items():
            _require(context.set_input_shape(name, tuple(tensor.shape)), f"take {name} of {tuple(tensor.shape)}")
        outputs = {
            name: torch.empty(tuple(context.get_tensor_shape(name)), dtype=types[name], device="cuda")
            for name in names
            if name not in bound
        }
        for name, tensor in (bound | outputs).items():
            _require(context.set_tensor_address(name, tensor.data_ptr()), f"bind {name}")
        _require(context.execute_async_v3(torch.cuda.current_stream().cuda_stream), f"run {stage}")
        return outputs


def _require(succeeded: bool, action: str) -> None:
    """TensorRT reports a failure by its return value, and gives the reason to the logger."""
    if not succeeded:
        raise TensorRtError(f"TensorRT failed to {action}; its own message is above")
