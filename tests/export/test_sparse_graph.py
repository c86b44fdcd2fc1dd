"""If the first fails after a change to models/, write the graph again: see docs/export.md."""

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from networks import pixels

from lookalike.export.bind import with_weights
from lookalike.export.runners import OnnxRunner, TorchRunner
from lookalike.export.sparse import make_sparse
from lookalike.export.stages import SPARSE_GRAPH, fits_sparse_graph, graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR
from lookalike.models.detr_vip.config import PRESETS, Dinov2Tower
from lookalike.models.detr_vip.storage import load_detector
from lookalike.service.backends.cpu import CpuEngine
from lookalike.service.runtime.model_cache import read_model
from lookalike.service.settings import Settings


@pytest.fixture
def shipped():
    return load_detector(SHIPPED_DETECTOR / CHECKPOINT_FILE)


def test_the_shipped_sparse_graph_is_current(shipped):
    weights = {name: tensor.numpy() for name, tensor in shipped.state_dict().items()}
    graph = OnnxRunner({"features": with_weights(onnx.load(SPARSE_GRAPH), weights)}, threads=1)
    make_sparse(shipped)
    for size in (350, 182), (56, 490), (28, 28):
        inputs = {"rgb": pixels("coffee", *size)}
        expected, found = TorchRunner(shipped)("features", inputs), graph("features", inputs)
        for name, maps in expected.items():
            # By the median, since rounding may move a patch that lies between two groups.
            assert found[name].shape == maps.shape and (found[name] - maps).abs().median() < 2e-3


def test_the_default_engine_is_sparse_fused_and_near_the_full_backbone(shipped, cache_dir):
    engine = CpuEngine.open(Settings(cache_dir=cache_dir, threads=1), read_model(SHIPPED_DETECTOR))
    operators = [node.op_type for node in onnx.load(graph_path(engine.folder, "features")).graph.node]
    assert operators.count("MultiHeadAttention") == 12 and "TopK" in operators and "Softmax" not in operators

    rgb = pixels("coffee", 602, 448)
    full = TorchRunner(shipped)("features", {"rgb": rgb})["look"]
    sparse = torch.from_numpy(engine.encode_image(rgb[0].numpy())["look"])
    assert F.cosine_similarity(sparse, full, dim=-1).mean() > 0.93
    assert np.isfinite(engine.encode_image(np.zeros((56, 84, 3), np.uint8))["look"]).all()


def test_only_a_model_with_the_published_tower_gets_the_sparse_graph():
    small = PRESETS["small"]
    assert fits_sparse_graph(small.model_copy(update={"image_side": 448, "queries": 100}))
    assert not fits_sparse_graph(small.model_copy(update={"tower": Dinov2Tower(windowed_blocks=(1,))}))
    assert not fits_sparse_graph(PRESETS["swin-t"])
