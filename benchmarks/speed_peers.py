"""What speed.py compares with: other detectors' forward passes, on random weights, and plain matrix products.

A peer is timed without decoding, resizing, prompt encoding, suppression or transport. Our requests include them.
"""

import io
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization

ENOUGH_S = 4
PRODUCT_SIDE = {"cpu": 1536, "cuda": 8192}


def median_ms(run: Callable[[], object]) -> float:
    """Of up to 20 runs after one to warm up, and of one if that is slow."""
    times: list[float] = []
    while len(times) <= 20 and sum(times[1:]) < ENOUGH_S:
        start = time.perf_counter()
        run()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def forward_ms(name: str, device: str, run_of_batch: Callable[[int], Callable[[], object]]) -> dict[str, float]:
    """For one image. A GPU also gets float16, alone and in a batch."""
    figures = {f"{name}, PyTorch float32": median_ms(run_of_batch(1))}
    for batch in (1, 16) if device == "cuda" else ():
        with torch.autocast(device, torch.float16):
            figures[f"{name}, PyTorch float16, batch {batch}"] = median_ms(run_of_batch(batch)) / batch
    return figures


def onnx_ms(graph: bytes, **inputs: np.ndarray) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return median_ms(partial(onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]).run, None, inputs))


def in_int8(graph: bytes, **inputs: np.ndarray) -> bytes:
    """With static scales, since ONNX Runtime's dynamic int8 convolution is slower than float32."""
    feeds = iter([inputs])
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "int8.onnx")
        quantization.quantize_static(
            onnx.load_from_string(graph),
            path,
            SimpleNamespace(get_next=partial(next, feeds, None)),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,
        )
        return path.read_bytes()


def yoloe(device: str) -> dict[str, float]:
    """Boxes only, for one class, with its norms fused. 640 x 480 is what its predictor makes of a 4:3 photo."""
    return _yoloe("l", device) | _yoloe("s", device)


def _yoloe(size: str, device: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=scratch)
        from ultralytics.nn.tasks import YOLOEModel

        model = YOLOEModel(f"yoloe-11{size}.yaml", verbose=False).eval().fuse(verbose=False).to(device)
    for bias in (each for name, each in model.named_parameters() if name.endswith("bias")):
        bias.normal_(std=0.01)  # the exporter shares equal biases, which the quantiser then leaves in float32
    model.set_classes(["thing"], torch.randn(1, 1, 512, device=device))

    name = f"YOLOE-11-{size.upper()}, 640 x 480"
    figures = forward_ms(name, device, lambda batch: partial(model, torch.rand(batch, 3, 480, 640, device=device)))
    if device == "cpu":
        pixels, file, head = torch.rand(1, 3, 480, 640), io.BytesIO(), model.model[-1]
        head.export, head.format = True, "onnx"
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(model, (pixels,), file, input_names=["pixels"], dynamo=False)
        graphs = {"float32": file.getvalue(), "int8": in_int8(file.getvalue(), pixels=pixels.numpy())}
        for precision, graph in graphs.items():
            figures[f"{name}, ONNX Runtime {precision}"] = onnx_ms(graph, pixels=pixels.numpy())
    return figures


def owlv2(device: str) -> dict[str, float]:
    import transformers

    config = transformers.Owlv2Config(vision_config={"image_size": 960, "patch_size": 16})
    model = transformers.Owlv2ForObjectDetection(config).eval().to(device)
    return forward_ms(
        "OWLv2-B/16, 960 x 960, one image pass",
        device,
        lambda batch: partial(model.image_embedder, torch.randn(batch, 3, 960, 960, device=device)),
    )


def grounding_dino(device: str) -> dict[str, float]:
    import transformers

    model = transformers.GroundingDinoForObjectDetection(transformers.GroundingDinoConfig()).eval().to(device)

    def run_of_batch(batch: int) -> Callable[[], object]:
        one_word = torch.tensor([[101, 3899, 1012, 102]] * batch, device=device)
        return partial(model, torch.randn(batch, 3, 800, 1066, device=device), one_word)

    return forward_ms("Grounding DINO-T, 1066 x 800", device, run_of_batch)


def ceiling(device: str) -> dict[str, float]:
    """Billions of multiplications and additions a second, on square matrices."""
    side, times_ms = PRODUCT_SIDE[device], {}
    for dtype in [torch.float32, torch.float16] if device == "cuda" else [torch.float32]:
        square = torch.randn(side, side, device=device, dtype=dtype)
        times_ms[f"PyTorch {str(dtype).removeprefix('torch.')}"] = median_ms(partial(torch.mm, square, square))
    products = [("MatMul", "float", "float", "f", "f"), ("MatMulInteger", "uint8", "int32", "u1", "i1")]
    for operator, a_type, c_type, a_dtype, b_dtype in products if device == "cpu" else ():
        graph = onnx.parser.parse_model(
            f"""<ir_version: 10, opset_import: ["": 18]>
            product ({a_type}[{side}, {side}] a) => ({c_type}[{side}, {side}] c) {{ c = {operator}(a, b) }}"""
        )
        weights = np.ones((side, side), b_dtype)
        graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, "b"))
        times_ms[f"ONNX Runtime {weights.dtype}"] = onnx_ms(graph.SerializeToString(), a=weights.astype(a_dtype))
    return {name: 2 * side**3 / ms / 1e6 for name, ms in times_ms.items()}


@torch.no_grad()
def measure(part: str, device: str, threads: int | None) -> dict[str, float]:
    torch.set_flush_denormal(True)  # random weights can shrink activations into that slow range, as trained ones do not
    torch.set_num_threads(threads or torch.get_num_threads())
    return {"yoloe": yoloe, "owlv2": owlv2, "grounding-dino": grounding_dino, "ceiling": ceiling}[part](device)
