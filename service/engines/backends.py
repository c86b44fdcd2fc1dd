"""Starts a backend other than the default. None of them serves until it has agreed with the default's runtime."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import onnx
import onnxruntime
import torch

from lookalike import export
from lookalike.export.bind import bound_graphs
from lookalike.export.folder import sample_photos
from lookalike.export.half import in_half
from lookalike.export.plugin_graph import with_plugin
from lookalike.export.profiles import fits, shape_ranges
from lookalike.export.runners import NoGpu, OnnxRunner, Runner, Tensors, TorchRunner
from lookalike.export.verify import HALF_TOLERANCE, TOLERANCE, check, record_cases
from lookalike.models.checkpoint import CHECKPOINT_FILE
from lookalike.models.detr_vip.storage import load_detector
from lookalike.models.layers.deformable import use_operation
from lookalike.service.engines.batched import BatchedEngine
from lookalike.service.engines.cuda_graphs import GraphedRunner
from lookalike.service.model_cache import Model, cached_folder, digest
from lookalike.service.settings import Settings

log = logging.getLogger(__name__)

Graphs = Mapping[str, onnx.ModelProto]
SHAPING_FILES = ("half.py", "plugin_graph.py", "plugin.py", "profiles.py", "tensorrt_engines.py", "runners.py")
"""The code in export/ that decides what a backend computes, and what a built engine holds."""


def open_batched_engine(settings: Settings, model: Model) -> BatchedEngine:
    hardware = gpu_name() if settings.device == "cuda" else "cpu"
    if settings.threads:
        torch.set_num_threads(settings.threads)
    graphs, photos = bound_graphs(model.source, settings.backbone_dir), sample_photos()
    # Three of one size: the first runs step by step, the second is recorded, and the third replays it on new pixels.
    cases = record_cases(OnnxRunner(graphs, threads=settings.threads), model.header.config, [*photos, photos[0]])

    def checked(name: str, runner: Runner) -> Runner:
        tolerance = HALF_TOLERANCE if settings.precision == "float16" else TOLERANCE
        drift = check(runner, cases, "ONNX Runtime's float32 on the CPU", tolerance, settings.device)
        log.info("%s in %s on %s agrees with ONNX Runtime within %.1g", name, settings.precision, hardware, drift)
        return runner

    if settings.backend == "tensorrt":
        return _open_tensorrt(settings, model, graphs, hardware, checked)
    if settings.backend == "torch":
        runner, version = checked("PyTorch", _torch_runner(settings, model)), str(torch.__version__)
    else:
        runner = OnnxRunner(at_precision(graphs, settings.precision), settings.device, settings.threads)
        runner, version = checked("ONNX Runtime", runner), onnxruntime.__version__
    return BatchedEngine(runner, settings, engine_key(model, settings, hardware, version))


def gpu_name() -> str:
    if not torch.cuda.is_available():
        reason = "PyTorch finds no NVIDIA GPU and driver" if torch.version.cuda else "this PyTorch is a CPU build"
        raise NoGpu(f"a GPU was asked for, but {reason}")
    return "{} (sm_{}{})".format(torch.cuda.get_device_name(), *torch.cuda.get_device_capability())


def engine_key(model: Model, settings: Settings, hardware: str, version: str) -> str:
    """Names built engines and stored prompts, neither of which carries over to another GPU or runtime."""
    code = [Path(export.__file__).with_name(name) for name in SHAPING_FILES]
    return digest(model.digest, settings.backend, settings.precision, f"{settings.gpu_jpeg}", hardware, version, *code)


def at_precision(graphs: Graphs, precision: str) -> Graphs:
    return {stage: in_half(graph) for stage, graph in graphs.items()} if precision == "float16" else graphs


def _torch_runner(settings: Settings, model: Model) -> Runner:
    network = load_detector(model.source / CHECKPOINT_FILE, settings.backbone_dir).requires_grad_(False)
    runner = TorchRunner(network.to(settings.device), half=settings.precision == "float16")
    if settings.device == "cpu":
        return runner
    from lookalike.models.layers.deformable_kernel import sample_fused

    use_operation(network, sample_fused)
    torch.backends.cudnn.allow_tf32 = False  # or float32 would not mean float32
    return GraphedRunner(runner) if settings.cuda_graphs else runner


def _open_tensorrt(
    settings: Settings, model: Model, graphs: Graphs, hardware: str, checked: Callable[[str, Runner], Runner]
) -> BatchedEngine:
    from lookalike.export.tensorrt_engines import VERSION, TensorRtRunner, build_engine

    pytorch = checked("PyTorch", _torch_runner(settings, model))
    ranges = {stage: shape_ranges(model.header.config, stage) for stage in graphs}
    key = engine_key(model, settings, hardware, VERSION)

    def build(folder: Path) -> None:
        plugged = {stage: with_plugin(graph) for stage, graph in graphs.items()}
        for stage, graph in at_precision(plugged, settings.precision).items():
            log.info("Building the TensorRT engine for %s, which takes minutes. This happens once.", stage)
            build_engine(graph, ranges[stage], folder / f"{stage}.engine")
        checked("The new TensorRT build", TensorRtRunner(folder))  # or it would stay in the cache

    tensorrt = checked(
        "TensorRT", TensorRtRunner(cached_folder(settings.cache_dir / f"{key}-tensorrt-{VERSION}", build))
    )

    def by_shape(stage: str, inputs: Tensors) -> Tensors:
        return (tensorrt if fits(ranges[stage], inputs) else pytorch)(stage, inputs)

    return BatchedEngine(by_shape, settings, key)
