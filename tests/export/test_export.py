import numpy as np
import onnx
import pytest
from harness import COIN, picture, running_server
from networks import seeded_head, tiny_network

from lookalike.export.bind import needs_weights, with_weights
from lookalike.export.cpu import tune_for_cpu
from lookalike.export.folder import export_folder, sample_photos
from lookalike.export.sessions import cpu_session
from lookalike.export.stages import STAGES, graph_path
from lookalike.export.verify import ExportMismatch, verify
from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR
from lookalike.models.detr_vip.storage import load_detector, save_detector
from lookalike.service.backends.cpu import CpuEngine
from lookalike.service.backends.engine import box_inputs
from lookalike.service.runtime.model_cache import read_model
from lookalike.service.settings import Settings


def shipped_graphs(model):
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    return {stage: with_weights(onnx.load(graph_path(SHIPPED_DETECTOR, stage)), weights) for stage in STAGES}


@pytest.fixture
def shipped():
    """Checked at a small size, to be quick."""
    model = load_detector(SHIPPED_DETECTOR / CHECKPOINT_FILE)
    model.config = model.config.model_copy(update={"image_side": 224})
    return model


def test_the_shipped_graphs_are_current(shipped):
    """If this fails after a change to models/, export them again: see docs/export.md."""
    assert verify(shipped, shipped_graphs(shipped), sample_photos()) < 2e-3


def test_the_shipped_graphs_hold_no_weights_of_their_own(shipped):
    shipped.load_state_dict(seeded_head(shipped), strict=False)
    assert verify(shipped, shipped_graphs(shipped), sample_photos()[:1]) < 2e-3


@pytest.mark.parametrize(
    ("weight", "stage"),
    [
        ("trunk.unfold.bias", "features"),
        ("prompt_encoder.class_token", "prompts"),
        ("decoder.layers.2.box.mlp.2.bias", "detect"),
    ],
)
def test_a_graph_that_drifts_is_caught(shipped, weight, stage):
    graphs = shipped_graphs(shipped)
    shipped.state_dict()[weight][::2] += 0.5
    with pytest.raises(ExportMismatch, match=stage):
        verify(shipped, graphs, sample_photos()[:1])


@pytest.mark.parametrize("weight_bits", [None, 8, 7])
def test_tuning_for_the_cpu_fuses_and_quantises_and_keeps_the_features(shipped, tmp_path, weight_bits):
    graphs = shipped_graphs(shipped)
    for folder, stages in (("plain", ()), ("tuned", ("features",))):
        (tmp_path / folder).mkdir()
        for stage, graph in graphs.items():
            path = graph_path(tmp_path / folder, stage)
            tune_for_cpu(graph, path, weight_bits) if stage in stages else onnx.save(graph, path)
    operators = [node.op_type for node in onnx.load(graph_path(tmp_path / "tuned", "features")).graph.node]
    assert operators.count("MultiHeadAttention") == 12 and "Erf" not in operators
    assert (operators.count("MatMulInteger") > 60) == (weight_bits is not None)

    rgb = np.asarray(picture("coffee").resize((280, 196)))
    plain, tuned = (CpuEngine(tmp_path / folder, 1).encode_image(rgb)["look"] for folder in ("plain", "tuned"))
    assert np.linalg.norm(tuned - plain) / np.linalg.norm(plain) < (1e-3 if weight_bits is None else 0.2)


def test_the_engine_encodes_boxes_as_the_whole_graph_does_whichever_image_came_last(cache_dir):
    engine = CpuEngine.open(Settings(cache_dir=cache_dir, threads=1), read_model(SHIPPED_DETECTOR))
    whole = cpu_session(graph_path(engine.folder, "prompts"), 1)
    one, other = (engine.encode_image(np.asarray(picture(name).resize((112, 84)))) for name in ("coffee", "rocket"))
    for shift, maps in enumerate([one, one, other, one]):
        boxes = np.array([[0.1, 0.2, 0.5, 0.6]]) + shift / 10
        expected = whole.run(None, maps | box_inputs(boxes))[0][0]
        np.testing.assert_allclose(engine.encode_prompts(maps, boxes), expected, atol=1e-5)


def test_the_papers_design_exports_and_serves(tmp_path, cache_dir):
    save_detector(tiny_network("swin-t", decoder_layers=1, encoder_layers=1), tmp_path / "checkpoint", "tiny swin")
    export_folder(tmp_path / "checkpoint", tmp_path / "model")
    for stage in STAGES:
        graph = onnx.load(graph_path(tmp_path / "model", stage))
        onnx.checker.check_model(graph)
        assert [(opset.domain, opset.version) for opset in graph.opset_import] == [("", 18)] and not needs_weights(
            graph
        )
    with running_server(tmp_path, cache_dir, "--model", "model") as server:
        reply = server.detect(picture("coins"), examples=[COIN], threshold=0)
    assert reply["model"] == "tiny swin" and reply["counts"]["coin"] > 0


def test_export_overwrites_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError):
        export_folder(SHIPPED_DETECTOR / CHECKPOINT_FILE, tmp_path)
