"""The steps that turn a trained head into the shipped model."""

import numpy as np
import pytest
from harness import COIN_CENTRES, picture
from networks import tiny_network
from safetensors.numpy import load_file

from lookalike.datasets.labels import labelled_image
from lookalike.datasets.sources import read_labels
from lookalike.models.detr_vip.config import PRESETS, Dinov2Tower
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.storage import save_detector
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.network import Rescorer
from lookalike.service.detection.config import DetectionConfig
from lookalike.service.detection.detector import Detector
from lookalike.service.settings import Settings
from lookalike.training.blend import DOWN, UP, blend
from lookalike.training.derived.coco_writer import Scene, write_coco
from lookalike.training.derived.pasted import pasted_scenes
from lookalike.training.rescoring.__main__ import fit_to, run_trial
from lookalike.training.rescoring.figures import Answers


@pytest.fixture(scope="module")
def coins(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "coins.png"
    picture("coins").save(path)
    return labelled_image(path, 384, 303, [("coin", (x - 23, y - 22, x + 23, y + 22)) for x, y in COIN_CENTRES])


def test_invented_classes_belong_to_one_family_of_four_scenes(coins, tmp_path):
    write_coco(pasted_scenes([coins], 8, np.random.default_rng(0)), tmp_path / "set")
    images = read_labels(tmp_path / "set").images
    first, second = ({label for image in images[at : at + 4] for label in image.labels} for at in (0, 4))
    assert len(images) == 8 and first and second and not first & second


def test_a_rescorer_learns_to_undo_scores_that_are_all_too_low(coins, tmp_path, cache_dir):
    write_coco([Scene(coins.pixels(), coins.boxes_M4.tolist(), coins.labels)] * 4, tmp_path / "set")
    trial = run_trial(Detector(Settings(cache_dir=cache_dir)), f"{tmp_path / 'set'}:0.5")
    for episode in trial.episodes:
        for one in (one for scan in episode.scans for one in scan.values()):
            one.cues["logit"] -= 4
            one.found.scores_N[:] = sigmoid(one.cues["logit"])
    fit_to([trial]).save(tmp_path / "rescorer")
    answers = Answers.of(trial.truth, trial.episodes, "visual-i", Rescorer.load(tmp_path / "rescorer"))
    before = Answers.of(trial.truth, trial.episodes, "visual-i", None)
    assert before.f1(DetectionConfig(threshold=0.1)) < 40
    assert answers.f1(DetectionConfig(threshold=0.1)) > 80 and answers.count_error(DetectionConfig(threshold=0.1)) < 30


def test_a_blend_lies_between_its_checkpoints(tmp_path):
    model = tiny_network("small")
    save_detector(model, tmp_path / "before", "before")
    model.prompt_encoder.class_token += 1
    save_detector(model, tmp_path / "after", "after")
    blend(tmp_path / "before", tmp_path / "after", 0.25, tmp_path / "blend")
    before, blended = (load_file(tmp_path / name)["prompt_encoder.class_token"] for name in ("before", "blend"))
    assert blended - before == pytest.approx(0.25, abs=1e-6)


def test_a_blend_averages_what_adapters_do_whatever_their_bases(tmp_path):
    model = DetrVip(PRESETS["small"].model_copy(update={"tower": Dinov2Tower(width=32, heads=2, adapter_rank=2)}))
    adapters = model.trunk.adapters
    key = next(iter(adapters.up))
    change = (adapters.up[key].normal_() @ adapters.down[key]).numpy()
    save_detector(model, tmp_path / "before", "before")
    adapters.up[key].mul_(-3)
    adapters.down[key].mul_(-1)
    save_detector(model, tmp_path / "after", "after")
    blend(tmp_path / "before", tmp_path / "after", 0.5, tmp_path / "blend")
    blended = load_file(tmp_path / "blend")
    assert blended[UP + key] @ blended[DOWN + key] == pytest.approx(2 * change, abs=1e-4)
