"""The graphs for GPUs, with the shipped weights, on ONNX Runtime's CPU provider. TensorRT itself is never loaded."""

import shutil

import onnx
import pytest

from lookalike.cli.export import Export
from lookalike.export.bind import bound_graphs
from lookalike.export.folder import sample_photos
from lookalike.export.half import in_half
from lookalike.export.interactions import stages_of
from lookalike.export.interactions_stages import PAIRS, bound_interaction_graphs
from lookalike.export.plugin_graph import PLUGIN, PLUGIN_DOMAIN, with_plugin
from lookalike.export.profiles import fits, free_ranges, shape_ranges
from lookalike.export.runners import NoGpu, OnnxRunner
from lookalike.export.verify import HALF_TOLERANCE, ExportMismatch, check, record_cases
from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR, SHIPPED_INTERACTIONS
from lookalike.models.detr_vip.config import PRESETS
from lookalike.models.detr_vip.input_size import input_size_wh
from lookalike.models.inp_cc.storage import load_interactions

CONFIG = PRESETS["small"].model_copy(update={"image_side": 196})
FLOAT, HALF = onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16


@pytest.fixture(scope="module")
def graphs():
    return bound_graphs(SHIPPED_DETECTOR)


@pytest.fixture(scope="module")
def cases(graphs):
    return record_cases(OnnxRunner(graphs), CONFIG, sample_photos()[:1])


def reference_function(levels, align_corners):
    """The plugin's contract in standard operators, by way of GridSample, which the portable graphs do not use."""
    each_level = "".join(
        f"""
        size{n} = Shape<end = 3>(map{n})    split{n} = Concat<axis = 0>(size{n}, by_head)
        wide{n} = Cast<to = 1>(map{n})      heads{n} = Reshape(wide{n}, split{n})
        turned{n} = Transpose<perm = [0, 3, 4, 1, 2]>(heads{n})
        plane{n} = Shape<start = 2>(turned{n})    stacked{n} = Concat<axis = 0>(any, plane{n})
        planes{n} = Reshape(turned{n}, stacked{n})
        level{n} = Constant<value_int = {n}>()    grid{n} = Gather<axis = 2>(grids, level{n})
        read{n} = GridSample<align_corners = {align_corners}>(planes{n}, grid{n})"""
        for n in range(levels)
    )
    return onnx.parser.parse_function(
        f"""<domain: "{PLUGIN_DOMAIN}", opset_import: ["": 18]>
        Levels{levels} ({"".join(f"map{n}, " for n in range(levels))} location, weight) => (result) {{
        any = Constant<value_ints = [-1]>()    one = Constant<value_float = 1.0>()
        count = Shape<start = 2, end = 3>(location)    by_head = Concat<axis = 0>(count, any)
        twice = Add(location, location)    centred = Sub(twice, one)
        by_heads = Transpose<perm = [0, 2, 1, 3, 4, 5]>(centred)
        rest = Shape<start = 2>(by_heads)    stacked = Concat<axis = 0>(any, rest)    grids = Reshape(by_heads, stacked)
        {each_level}
        read = Concat<axis = 3>({", ".join(f"read{n}" for n in range(levels))})
        turned = Transpose<perm = [0, 2, 1, 3]>(weight)    points = Shape<start = 2>(turned)
        unit = Constant<value_ints = [1]>()    spread = Concat<axis = 0>(any, unit, points)
        shares = Reshape(turned, spread)    weighted = Mul(read, shares)    sums = ReduceSum(weighted, any)
        images = Shape<end = 1>(location)    queries = Shape<start = 1, end = 2>(location)
        joined = Concat<axis = 0>(images, any, queries)    channels = Reshape(sums, joined)
        rows = Transpose<perm = [0, 2, 1]>(channels)    result = CastLike(rows, map0)
        }}"""
    )


def runner_with_the_reference(graphs, align_corners=0):
    for graph in graphs.values():
        nodes = [node for node in graph.graph.node if node.op_type == PLUGIN]
        graph.functions.extend(
            reference_function(levels, align_corners) for levels in {len(n.input) - 2 for n in nodes}
        )
        for node in nodes:
            node.op_type = f"Levels{len(node.input) - 2}"
    runner = OnnxRunner(graphs)
    return lambda stage, inputs: runner(stage, {name: x.float() if name == "rgb" else x for name, x in inputs.items()})


def test_the_plugin_graphs_match_the_portable_ones(graphs, cases):
    plugged = {stage: with_plugin(graph) for stage, graph in graphs.items()}
    assert check(runner_with_the_reference(plugged), cases, "the portable graphs") < 2e-4


def test_the_half_precision_plugin_graphs_are_strongly_typed_and_drift_little(graphs, cases):
    halved = {stage: in_half(with_plugin(graph)) for stage, graph in graphs.items()}
    levels = {}
    for stage, model in halved.items():
        onnx.checker.check_model(model, full_check=True)
        graph = model.graph
        types = {x.name: x.type.tensor_type.elem_type for x in [*graph.input, *graph.value_info, *graph.output]}
        assert {types[x.name] for x in [*graph.input, *graph.output]} <= {FLOAT, onnx.TensorProto.BOOL}
        assert onnx.TensorProto.UINT8 not in types.values()
        for node in graph.node:
            assert node.op_type not in ("GridSample", "CumSum"), "TensorRT is known to miscompile these"
            if node.op_type in ("MatMul", "Conv", "LayerNormalization"):
                assert types[node.input[0]] == (FLOAT if node.op_type == "LayerNormalization" else HALF)
            if node.op_type == PLUGIN:
                levels.setdefault(stage, []).append(count := len(node.input) - 2)
                assert [types[name] for name in [*node.input, *node.output]] == [HALF] * count + [FLOAT, FLOAT, HALF]
    assert levels == {"prompts": [2, 2], "detect": [1, 1, 2, 2, 2]}
    assert 1e-4 < check(runner_with_the_reference(halved), cases, "float32", HALF_TOLERANCE) < HALF_TOLERANCE / 2


def test_the_half_precision_graph_without_the_plugin_drifts_little(graphs, cases):
    runner = OnnxRunner({"detect": in_half(graphs["detect"])})
    assert check(runner, [case for case in cases if case[0] == "detect"], "float32", HALF_TOLERANCE / 2) > 0


def test_sampling_that_is_out_by_under_half_a_cell_is_refused(graphs, cases):
    runner = runner_with_the_reference({"detect": with_plugin(graphs["detect"])}, align_corners=1)
    with pytest.raises(ExportMismatch, match="detect"):
        check(runner, [case for case in cases if case[0] == "detect"], "float32", HALF_TOLERANCE)


def test_the_shape_profiles_hold_the_self_check_and_ordinary_photos(cases):
    ranges = {stage: shape_ranges(CONFIG, stage) for stage in {stage for stage, _, _ in cases}}
    assert all(fits(ranges[stage], inputs) for stage, inputs, _ in cases)
    rgb = shape_ranges(PRESETS["small"], "features")["rgb"]
    for size_wh, held in {(64, 64): True, (1920, 1080): True, (3000, 4000): True, (9000, 900): False}.items():
        width, height = input_size_wh(*size_wh, PRESETS["small"])
        assert rgb.holds((16, height, width, 3)) == held


def test_an_interaction_model_exports_for_tensorrt_and_keeps_its_folder_without_a_gpu(tmp_path, monkeypatch):
    """The shipped graphs stand in for tracing them again."""
    folder = tmp_path / "model"
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr(
        "lookalike.export.interactions.export_interactions",
        lambda file, to, **_: shutil.copytree(file.parent, to),
    )
    with pytest.raises(NoGpu, match="was written, but no engine"):
        Export(checkpoint=SHIPPED_INTERACTIONS, folder=folder, format="tensorrt").cli_cmd()

    halved = onnx.load(folder / "tensorrt" / "pairs.onnx")
    onnx.checker.check_model(halved, full_check=True)
    stage = stages_of(load_interactions(folder / CHECKPOINT_FILE))[PAIRS]
    reference = OnnxRunner(bound_interaction_graphs(folder))
    examples = [dict(zip(stage.axes, example, strict=True)) for example in stage.examples]
    assert all(fits(free_ranges(halved), inputs) for inputs in examples)
    cases = [(PAIRS, inputs, reference(PAIRS, inputs)) for inputs in examples]
    assert check(OnnxRunner({PAIRS: halved}), cases, "float32", HALF_TOLERANCE / 2) > 1e-5


def test_onnx_runtime_without_its_cuda_provider_is_refused(graphs):
    with pytest.raises(NoGpu, match="onnxruntime-gpu"):
        OnnxRunner(graphs, "cuda")
