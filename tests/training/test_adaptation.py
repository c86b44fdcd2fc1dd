"""The tower's windows and adapters."""

import pytest
import torch

from lookalike.models.checkpoint import SHIPPED_DETECTOR, checkpoint_file
from lookalike.models.detr_vip.config import PRESETS, Dinov2Tower
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.storage import load_detector, save_detector
from lookalike.models.towers.dinov2 import Dinov2
from lookalike.training.adaptation import Adaptation, load_published


def test_a_windowed_block_sees_only_its_own_quarter():
    torch.manual_seed(0)
    tower = Dinov2(Dinov2Tower(width=32, heads=2, taps=(1, 2, 3, 4), windowed_blocks=(1, 2, 4)))
    pixels = torch.randn(2, 3, 56, 84)
    changed = pixels.clone()
    changed[1, :, :14, -14:] += 1
    moved = [(a - b).abs().amax(-1) > 0 for a, b in zip(tower(pixels), tower(changed), strict=True)]
    quarter = torch.zeros(2, 4, 6, dtype=torch.bool)
    quarter[1, :2, 3:] = True
    assert torch.equal(moved[0], quarter) and torch.equal(moved[1], quarter)
    assert moved[2][1].all() and not moved[2][0].any()


def test_trained_adapters_give_the_same_features_after_a_save_and_a_load(tmp_path):
    torch.manual_seed(0)
    model = DetrVip(PRESETS["small"].model_copy(update={"tower": Dinov2Tower(adapter_rank=2)})).eval()
    load_published(model.trunk.tower, None)
    adaptation, rgb = Adaptation(model, None), torch.randint(256, (1, 56, 84, 3), dtype=torch.uint8)
    assert adaptation.encode_image(rgb)[1].item() == pytest.approx(0, abs=1e-6)

    for up in model.trunk.adapters.up.values():
        up.data.normal_(std=0.02)
    features, drift = adaptation.encode_image(rgb)
    drift.backward()
    assert drift > 0.01 and all(down.grad.any() for down in model.trunk.adapters.down.values())
    for _ in range(2):  # a second load must not add them twice
        save_detector(model, tmp_path / "model", "adapted")
        model = load_detector(tmp_path / "model")
        torch.testing.assert_close(model.encode_image(rgb).levels, features.levels, atol=1e-3, rtol=0)


def test_a_checkpoint_holds_no_published_weights():
    assert checkpoint_file(SHIPPED_DETECTOR).stat().st_size < 25_000_000
