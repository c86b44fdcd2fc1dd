"""Starts a backend other than the default. None of them serves until it has agreed with the default's runtime."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import onnx
import onnxruntime
import torch

from lookalike import export
from lookalike.export.bind import bound_graphs
from lookalike.export.folder import sample_photos
from lookalike.export.half import in_half
from lookalike.export.plugin_graph import with_plugin
from lookalike.export.profiles import Range, fits, shape_ranges
from lookalike.export.runners import NoGpu, OnnxRunner, Runner, Tensors, TorchRunner
from lookalike.export.verify import HALF_TOLERANCE, TOLERANCE, Case, check, record_cases
from lookalike.models.checkpoint import CHECKPOINT_FILE
from lookalike.models.detr_vip.storage import load_detector
from lookalike.models.layers.deformable import use_operation
from lookalike.service.backends.batched import BatchedEngine
from lookalike.service.backends.cuda_graphs import GraphedRunner
from lookalike.service.runtime.model_cache import Model, cached_folder, digest
from lookalike.service.settings import Settings

log = logging.getLogger(__name__)

Graphs = Mapping[str, onnx.ModelProto]
SHAPING_FILES = ("half.py", "plugin_graph.py", "plugin.py", "profiles.py", "tensorrt_engines.py", "runners.py")
"""The code in export/ that decides what a backend computes, and what a built engine holds."""


class Network(NamedTuple):
    """What any backend needs to run a model."""

    digest: str
    graphs: Graphs
    cases: Sequence[Case]
    """With the outputs of ONNX Runtime's float32 on the CPU."""
    torch_runner: Callable[[], Runner]
    shape_ranges: Callable[[str], Mapping[str, Range]]
    """Of a stage's TensorRT engine."""


def open_batched_engine(settings: Settings, model: Model) -> BatchedEngine:
    hardware_name(settings)  # fails before the slow part
    if settings.threads:
        torch.set_num_threads(settings.threads)
    graphs, photos, config = bound_graphs(model.source, settings.backbone_dir), sample_photos(), model.header.config
    # Three of one size: the first runs step by step, the second is recorded, and the third replays it on new pixels.
    cases = record_cases(OnnxRunner(graphs, threads=settings.threads), config, [*photos, photos[0]])
    runner, key = open_runner(
        settings,
        Network(model.digest, graphs, cases, partial(_torch_runner, settings, model), partial(shape_ranges, config)),
    )
    return BatchedEngine(runner, settings, key)


def open_runner(settings: Settings, network: Network) -> tuple[Runner, str]:
    """A runner that has passed its check, and its `engine_key`."""
    hardware = hardware_name(settings)
    key = partial(engine_key, network.digest, settings, hardware)
    torch.backends.cudnn.allow_tf32 = False  # or float32 would not mean float32

    def checked(name: str, runner: Runner) -> Runner:
        tolerance = HALF_TOLERANCE if settings.precision == "float16" else TOLERANCE
        drift = check(runner, network.cases, "ONNX Runtime's float32 on the CPU", tolerance, settings.device)
        log.info("%s in %s on %s agrees with ONNX Runtime within %.1g", name, settings.precision, hardware, drift)
        return runner

    if settings.backend == "tensorrt":
        return _open_tensorrt(settings, network, key, checked)
    if settings.backend == "torch":
        return checked("PyTorch", network.torch_runner()), key(str(torch.__version__))
    runner = OnnxRunner(at_precision(network.graphs, settings.precision), settings.device, settings.threads)
    return checked("ONNX Runtime", runner), key(onnxruntime.__version__)


def hardware_name(settings: Settings) -> str:
    return gpu_name() if settings.device == "cuda" else "cpu"


def gpu_name() -> str:
    if not torch.cuda.is_available():
        reason = "PyTorch finds no NVIDIA GPU and driver" if torch.version.cuda else "this PyTorch is a CPU build"
        raise NoGpu(f"a GPU was asked for, but {reason}")
    return "{} (sm_{}{})".format(torch.cuda.get_device_name(), *torch.cuda.get_device_capability())


def engine_key(model_digest: str, settings: Settings, hardware: str, version: str) -> str:
    """Names built engines and stored prompts, neither of which carries over to another GPU or runtime."""
    code = [Path(export.__file__).with_name(name) for name in SHAPING_FILES]
    return digest(model_digest, settings.backend, settings.precision, hardware, version, *code)


def at_precision(graphs: Graphs, precision: str) -> Graphs:
    return {stage: in_half(graph) for stage, graph in graphs.items()} if precision == "float16" else graphs


def _torch_runner(settings: Settings, model: Model) -> Runner:
    network = load_detector(model.source / CHECKPOINT_FILE, settings.backbone_dir).requires_grad_(False)
    runner = TorchRunner(network.to(settings.device), half=settings.precision == "float16")
    if settings.device == "cpu":
        return runner
    from lookalike.models.layers.deformable_kernel import sample_fused

    use_operation(network, sample_fused)
    return GraphedRunner(runner) if settings.cuda_graphs else runner


def _open_tensorrt(
    settings: Settings, network: Network, key_of: Callable[[str], str], checked: Callable[[str, Runner], Runner]
) -> tuple[Runner, str]:
    from lookalike.export.tensorrt_engines import VERSION, TensorRtRunner, build_engine

    pytorch, key = checked("PyTorch", network.torch_runner()), key_of(VERSION)
    ranges = {stage: network.shape_ranges(stage) for stage in network.graphs}

    def build(folder: Path) -> None:
        plugged = {stage: with_plugin(graph) for stage, graph in network.graphs.items()}
        for stage, graph in at_precision(plugged, settings.precision).items():
            log.info("Building the TensorRT engine for %s, which takes minutes. This happens once.", stage)
            build_engine(graph, ranges[stage], folder / f"{stage}.engine")
        checked("The new TensorRT build", TensorRtRunner(folder))  # or it would stay in the cache

    engines = cached_folder(settings.cache_dir / f"{key}-tensorrt-{VERSION}", build)
    tensorrt = checked("TensorRT", TensorRtRunner(engines))

    def by_shape(stage: str, inputs: Tensors) -> Tensors:
        return (tensorrt if fits(ranges[stage], inputs) else pytorch)(stage, inputs)

    return by_shape, key
