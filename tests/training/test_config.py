"""Configuration files, and the command line's changes to them."""

import subprocess
import sys

import pytest

from lookalike.models.detr_vip.config import PRESETS
from lookalike.training.config import load_config, parse_changes

DATA = {"data": [{"labels": "somewhere"}]}


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_has_a_configuration(name):
    assert load_config(name, DATA).network_config() == PRESETS[name]


def test_a_file_from_windows_extends_a_shipped_one_field_by_field(tmp_path):
    text = "extends: small\n\nstart_from: shipped\ndata:\n  - labels: D:\\Mes données\noptimiser:\n  clip_norm: 1e-2\n"
    (tmp_path / "my run.YAML").write_text(text, "utf-8-sig", newline="\r\n")
    changes = parse_changes(["augmentation.scales=[0.5", "1]", "optimiser.warmup_steps=3"])
    config = load_config(tmp_path / "my run.YAML", changes)
    assert (config.preset, str(config.data[0].labels)) == (None, "D:\\Mes données")
    assert (config.optimiser.kind, config.optimiser.clip_norm, config.optimiser.warmup_steps) == ("muon", 0.01, 3)
    assert config.augmentation.scales == (0.5, 1)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("smal", DATA, "neither a file nor a shipped configuration"),
        ("small", {}, "pass --data"),
        ("small", DATA | {"losses": {"alignement": 1}}, r"losses\.alignement: Extra inputs"),
        ("small", DATA | {"network": {"encoder_fusion": "some"}}, "encoder_fusion: Input should be"),
        ("small", DATA | {"batch_size": 6}, "multiple of prompting.images_per_class"),
        ("small", DATA | {"preset": "swin-t"}, "need the compact design"),
        ("small", DATA | {"start_from": "nowhere"}, "no checkpoint at nowhere"),
        ("small", DATA | {"format_version": 2}, "format_version"),
    ],
)
def test_mistakes_are_named(name, changes, message):
    with pytest.raises(ValueError, match=message):
        load_config(name, changes)


def test_the_commands_are_declared_without_the_training_extra():
    program = "import sys, lookalike.cli.training; sys.exit(bool({'torch', 'yaml'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
