"""The GPU backends' engine, as far as a CPU can run it: PyTorch on the CPU goes through the same code."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from harness import COIN, coins_hit, picture, saved, wait_until
from networks import tiny_network
from pydantic import ValidationError
from torch.utils._python_dispatch import TorchDispatchMode

from lookalike.export.interactions import stages_of
from lookalike.export.interactions_stages import PAIRS, bound_interaction_graphs
from lookalike.export.runners import TorchRunner
from lookalike.export.sessions import cpu_session
from lookalike.export.verify import HALF_TOLERANCE, ExportMismatch, check, record_cases
from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR, SHIPPED_INTERACTIONS
from lookalike.models.detr_vip.storage import load_detector
from lookalike.models.inp_cc.storage import load_interactions
from lookalike.service.backends import startup as backends
from lookalike.service.backends.batched import BatchedEngine
from lookalike.service.backends.batching import Batcher
from lookalike.service.backends.engine import open_engine, open_pairs_engine
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.pipeline import detect
from lookalike.service.runtime.model_cache import read_model
from lookalike.service.schema.messages import DetectRequest
from lookalike.service.settings import Settings

BOXES = np.array([[0.3, 0.1, 0.45, 0.25], [0.1, 0.5, 0.4, 0.9], [0.6, 0.6, 0.8, 0.8]], np.float32)


def small_model(source=SHIPPED_DETECTOR):
    """So that the check at start-up is quick."""
    model = read_model(source)
    config = model.header.config.model_copy(update={"image_side": 168})
    return model._replace(header=model.header.model_copy(update={"config": config}))


def rgb(name):
    return np.asarray(picture(name).convert("RGB").resize((196, 154)))


def all_stages(engine, pixels, boxes=BOXES):
    maps = engine.encode_image(pixels)
    prompts = engine.encode_prompts(maps, boxes)
    found = engine.detect(maps, prompts, np.arange(len(boxes)) == 0)
    best = found.logits_QK.argmax(0)
    return [maps["look"], prompts, engine.presence(maps, prompts), *(array[best] for array in found)]


@pytest.fixture(scope="module")
def engine():
    return open_engine(Settings(backend="torch"), small_model())


@pytest.fixture(scope="module")
def default_engine(cache_dir):
    return open_engine(Settings(precision="float32", cache_dir=cache_dir), read_model(SHIPPED_DETECTOR))


@pytest.mark.parametrize("count", [1, 3, 5])
def test_padded_prompts_give_what_onnx_runtime_gives_without_padding(engine, default_engine, count):
    boxes = np.concatenate([BOXES, BOXES + 0.07])[:count]
    for found, expected in zip(*(all_stages(e, rgb("coins"), boxes) for e in (engine, default_engine)), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)
    assert engine.fingerprint != default_engine.fingerprint


def test_the_detector_counts_the_coins_on_pytorch(engine, monkeypatch):
    monkeypatch.setattr("lookalike.service.detection.detector.open_engine", lambda *_: engine)
    request = DetectRequest(image=saved(picture("coins")), examples=[COIN])
    reply = detect(Detector(Settings()), request)
    assert coins_hit(reply.model_dump()["detections"]) == [1] * 24


def test_a_result_does_not_depend_on_its_batch_neighbours(engine):
    sizes, release = [], threading.Event()

    def held(stage, inputs):
        sizes.append(len(next(iter(inputs.values()))))
        release.wait(60)
        return engine.runner(stage, inputs)

    batched = BatchedEngine(held, Settings(backend="torch"), "")

    def together(call, items):
        """A first call holds the device, so that `items` queue up behind it."""
        release.clear(), sizes.clear()
        with ThreadPoolExecutor(4) as threads:
            threads.submit(call, items[0])
            wait_until(lambda: sizes)
            replies = []
            for item in items:
                replies.append(threads.submit(call, item))
                wait_until(lambda: len(batched._batcher._waiting) == len(replies))
            release.set()
        assert sizes == [1, 4]
        return [reply.result() for reply in replies]

    def coins_beside(*names):
        maps = together(batched.encode_image, [rgb(names[0]), rgb("coins"), rgb(names[1])])
        assert maps[1].nbytes == sum(x.untyped_storage().nbytes() for x in maps[1].tensors.values())
        prompts = [engine.encode_prompts(each, BOXES[: 1 + index]) for index, each in enumerate(maps)]
        return together(lambda i: batched.detect(maps[i], prompts[i], np.ones(1 + i, bool)), range(3))[1]

    one, other = coins_beside("coffee", "rocket"), coins_beside("astronaut", "chelsea")
    assert all(map(np.array_equal, one, other, strict=False))
    maps = engine.encode_image(rgb("coins"))
    alone = engine.detect(maps, engine.encode_prompts(maps, BOXES[:2]), np.ones(2, bool))
    np.testing.assert_allclose(np.sort(one.logits_QK, 0)[-30:], np.sort(alone.logits_QK, 0)[-30:], atol=1e-3)


def test_batches_keep_to_their_kind_and_size_overlap_and_fail_one_by_one():
    batches, finished = [], threading.Event()

    def launch(items):
        batches.append(list(items))
        return [1 / item for item in items], lambda: finished.wait(60)

    batcher, replies = Batcher(launch), {}
    with ThreadPoolExecutor(9) as threads:
        for item in (1, 2, 3, 4, 5, 0, 7, 9):
            replies[item] = threads.submit(batcher.run, item, kind=item % 2, most=3)
            wait_until(
                lambda: (len(batches), len(batcher._waiting)) == (min(len(replies), 2), max(len(replies) - 2, 0))
            )
        assert batches == [[1], [2]], "the second is queued while the first runs, and the rest wait for the device"
        finished.set()
    assert batches[2:] == [[3, 5, 7], [4, 0], [4], [0], [9]]
    assert isinstance(replies.pop(0).exception(), ZeroDivisionError)
    assert all(reply.result() == 1 / item for item, reply in replies.items())


def test_half_precision_drifts_little_and_its_overflow_is_an_error(engine):
    network = load_detector(SHIPPED_DETECTOR / CHECKPOINT_FILE).requires_grad_(False)
    half = TorchRunner(network, half=True)
    cases = record_cases(engine.runner, small_model().header.config, [picture("astronaut")])[:4]
    assert 1e-4 < check(half, cases, "float32", HALF_TOLERANCE) < HALF_TOLERANCE / 2
    network.prompt_encoder.class_token.fill_(1e6)
    with pytest.raises(FloatingPointError, match="--precision float32"):
        BatchedEngine(half, Settings(), "").encode_prompts(engine.encode_image(rgb("coins")), BOXES)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("float16", 0.1)])
def test_the_interaction_model_gives_on_pytorch_what_it_gives_on_onnx_runtime(precision, tolerance):
    stage = stages_of(load_interactions(SHIPPED_INTERACTIONS / CHECKPOINT_FILE))[PAIRS]
    inputs = {name: x[:1].numpy() for name, x in zip(stage.axes, stage.examples[0], strict=True)}
    session = cpu_session(bound_interaction_graphs(SHIPPED_INTERACTIONS)[PAIRS].SerializeToString(), 1)
    engine = open_pairs_engine(Settings(backend="torch", precision=precision), SHIPPED_INTERACTIONS)
    for found, expected in zip(engine(*inputs.values()), session.run(None, inputs), strict=True):
        np.testing.assert_allclose(found, expected, atol=tolerance, rtol=tolerance / 10, strict=True)


def test_a_backend_that_drifts_does_not_start(monkeypatch):
    def damaged(*arguments):
        network = load_detector(*arguments)
        network.trunk.unfold.bias.data[::2] += 0.5
        return network

    monkeypatch.setattr(backends, "load_detector", damaged)
    with pytest.raises(ExportMismatch, match="features stage differs from ONNX Runtime"):
        open_engine(Settings(backend="torch"), small_model())


@pytest.mark.parametrize("preset", ["small", "swin-t"])
def test_no_stage_reads_or_writes_host_memory_which_a_cuda_graph_cannot_record(preset, monkeypatch):
    """Tensors on the meta device have no values, so reading one on the host fails by itself."""

    class OnlyOnTheDevice(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            result = operation(*arguments, **options or {})
            tensors = [x for x in torch.utils._pytree.tree_leaves((arguments, result)) if torch.is_tensor(x)]
            assert all(x.is_meta or x.ndim == 0 for x in tensors), operation
            return result

    network = tiny_network(preset)
    cases = record_cases(TorchRunner(network), network.config, [picture("astronaut")])[-4:]
    runner = TorchRunner(network.to("meta"))
    for owner, name in [(torch.Tensor, "new_tensor"), (torch, "tensor")]:  # on a GPU, each is a copy from the host
        monkeypatch.setattr(owner, name, None)
    for stage, inputs, expected in cases:
        inputs = {name: x.to("meta") for name, x in inputs.items()}
        with OnlyOnTheDevice():
            assert [x.shape for x in runner._run(stage, inputs)] == [x.shape for x in expected.values()]


def test_the_engine_key_tells_apart_models_gpus_versions_and_arithmetic():
    model, h100 = small_model(), "H100 (sm_90)"

    def key(model=model.digest, gpu=h100, version="11.4", **settings):
        return backends.engine_key(
            model, Settings(**{"device": "cuda", "backend": "tensorrt"} | settings), gpu, version
        )

    changed = [key("other"), key(gpu="L4 (sm_89)"), key(version="11.5")]
    changed += [key(precision="float32"), key(backend="torch"), key(backend="onnx")]
    assert len({key(), *changed}) == 7 and key(port=1, max_batch=2) == key()


def test_asking_for_a_gpu_that_is_not_there_stops_the_service(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [sys.executable, "-m", "lookalike", "serve", "--device", "cuda", "--data-dir", tmp_path, "--port", "0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1 and "a GPU was asked for, but" in done.stderr and "Traceback" not in done.stderr


def test_settings_choose_the_backend_and_refuse_what_it_cannot_do():
    chosen = [(each.backend, each.precision) for each in (Settings(), Settings(device="cuda"))]
    assert chosen == [("onnx", "int8"), ("torch", "float16")]
    for fields in ({"backend": "tensorrt"}, {"precision": "float16"}):
        with pytest.raises(ValidationError, match=r"--device cuda|--precision must"):
            Settings(**fields)
    with pytest.raises(ValidationError, match="float16 or float32"):
        Settings(device="cuda", precision="int8")
