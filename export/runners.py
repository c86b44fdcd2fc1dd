"""The graphs' stages as one function of named tensors, so that runtimes can be swapped, and compared."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import onnx
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from lookalike.export.stages import GATE, feature_names, output_names
from lookalike.export.trace import DetectStage, FeaturesStage, PromptsStage
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.tensors import ImageFeatures
from lookalike.models.inp_cc.prompts import InteractionPrompts

Tensors = dict[str, Tensor]
Runner = Callable[[str, Tensors], Tensors]
"""(stage, inputs) -> float32 outputs, on the inputs' device. An input that the stage does not read is ignored."""

ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""All but cuDNN's, which stops to make a plan for every new shape."""


class NoGpu(OSError):
    pass


def halve_layers(model: nn.Module) -> None:
    """Converts them once, where autocast would in every call."""
    for module in model.children():
        if isinstance(module, nn.Linear | nn.Conv2d):
            module.half()
        elif not isinstance(module, InteractionPrompts):  # which run without autocast
            halve_layers(module)


@contextmanager
def running(device: str, half: bool) -> Iterator[None]:
    precision = torch.autocast(device, torch.float16, half, cache_enabled=False)
    with torch.no_grad(), precision, sdpa_kernel(ATTENTION_BACKENDS):
        yield


class TorchRunner:
    def __init__(self, model: DetrVip, *, half: bool = False) -> None:
        """With `half`, this converts `model`'s layers."""
        self._model, self._half = model, half
        if half:
            halve_layers(model)

    def __call__(self, stage: str, inputs: Tensors) -> Tensors:
        with running(next(iter(inputs.values())).device.type, self._half):
            outputs = self._run(stage, inputs)
        return {name: x.float() for name, x in zip(output_names(self._model.config, stage), outputs, strict=True)}

    def _run(self, stage: str, inputs: Tensors) -> list[Tensor]:
        model = self._model
        if stage == "features":
            return FeaturesStage(model)(inputs["rgb"])
        maps = [inputs[name] for name in feature_names(model.config)]
        if stage == "prompts":
            return PromptsStage(model)(maps, inputs["boxes"], inputs["valid"])
        if stage == GATE:
            return [model.presence(ImageFeatures(maps[:-1], maps[-1]), inputs["prompts"], inputs["valid"])]
        return DetectStage(model)(maps, inputs["prompts"], inputs["valid"], inputs["present"])


class OnnxRunner:
    """ONNX Runtime with I/O binding, so that tensors stay where they are."""

    def __init__(self, graphs: Mapping[str, onnx.ModelProto], device: str = "cpu", threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.enable_mem_pattern = False  # a plan is kept for every input shape, without bound
        provider, provider_options = "CPUExecutionProvider", {}
        if device == "cuda":
            # The default search for convolutions times every algorithm again at each new shape.
            provider, provider_options = "CUDAExecutionProvider", {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}
            if provider not in onnxruntime.get_available_providers():
                raise NoGpu("this onnxruntime has no CUDA provider: start with `uv run --with onnxruntime-gpu`")
            onnxruntime.preload_dlls()
        self._device, self._sessions = device, {}
        for stage, graph in graphs.items():
            session = onnxruntime.InferenceSession(graph.SerializeToString(), options, [(provider, provider_options)])
            if provider not in session.get_providers():  # it only logs that, and carries on with the CPU
                raise NoGpu("ONNX Runtime could not start its CUDA provider; its own message is above")
            self._sessions[stage] = session

    def __call__(self, stage: str, inputs: Tensors) -> Tensors:
        session = self._sessions[stage]
        binding, bound = session.io_binding(), {x.name: inputs[x.name].contiguous() for x in session.get_inputs()}
        for name, tensor in bound.items():
            dtype = str(tensor.dtype).removeprefix("torch.")
            binding.bind_input(name, self._device, 0, dtype, tuple(tensor.shape), tensor.data_ptr())
        names = [output.name for output in session.get_outputs()]
        for name in names:
            binding.bind_output(name, self._device)
        if self._device == "cuda":
            torch.cuda.current_stream().synchronize()  # ONNX Runtime has a stream of its own
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()
        return dict(zip(names, map(torch.from_dlpack, binding.get_outputs()), strict=True))
