import json
import pickle
from pathlib import Path

import pytest
import torch
from networks import pixels, tiny_network
from safetensors.numpy import load_file, save_file

from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR, CheckpointError, read_header
from lookalike.models.class_names import NamedPrompts
from lookalike.models.detr_vip.config import PRESETS
from lookalike.models.detr_vip.storage import load_detector, save_detector
from lookalike.models.rescoring.network import Rescorer
from lookalike.models.towers.source import TowerError

DATA = Path(__file__).parents[1] / "data"
SHIPPED = SHIPPED_DETECTOR / CHECKPOINT_FILE


def test_a_checkpoint_restores_its_configuration_and_weights(tmp_path):
    model = tiny_network("swin-t", decoder_fusion="none")
    save_detector(model, tmp_path / "a", "mine")
    loaded = load_detector(tmp_path / "a")
    assert loaded.config == model.config and read_header(tmp_path / "a").name == "mine"
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)


@torch.no_grad()
def test_a_checkpoint_of_format_1_still_gives_its_results():
    model = load_detector(DATA / "checkpoint-format-1.safetensors")
    features, one = model.encode_image(pixels("coins", 256, 192)), torch.ones(1, 1, dtype=torch.bool)
    prompts = model.encode_prompts(features, torch.tensor([[[[0.4, 0.2, 0.1, 0.2]]]]), one[None])
    logits = model.detect(features, prompts, one).layers[-1].logits_BQK
    assert logits.flatten().topk(3).values.tolist() == pytest.approx([0.9832, 0.8207, 0.7692], abs=1e-3)


def test_the_shipped_head_is_the_small_preset_in_under_25_mb():
    assert read_header(SHIPPED).config == PRESETS["small"] and SHIPPED.stat().st_size < 25e6


@pytest.mark.parametrize("load", [load_detector, Rescorer.load, NamedPrompts.load])
def test_a_later_format_is_refused_by_name(tmp_path, load):
    save_file({}, tmp_path / "a", {"lookalike": json.dumps({"format_version": 99})})
    with pytest.raises(CheckpointError, match="format 99"):
        load(tmp_path / "a")


def test_other_files_are_refused(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps({"weights": [1.0]}))
    save_file(load_file(SHIPPED), tmp_path / "no header")
    for file in tmp_path.iterdir():
        with pytest.raises(CheckpointError, match="not a Lookalike checkpoint"):
            load_detector(file)


def test_a_missing_or_different_backbone_is_refused(tmp_path):
    with pytest.raises(TowerError, match="holds no model"):
        load_detector(SHIPPED, tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"another model")
    with pytest.raises(TowerError, match="SHA-256"):
        load_detector(SHIPPED, tmp_path)
