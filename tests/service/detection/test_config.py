"""A model folder's own rules."""

import json
import shutil
from pathlib import Path

import pytest

from lookalike.models.checkpoint import DETECTION_FILE, CheckpointError
from lookalike.service.detection.config import DetectionConfig, Naming, Tiling

FORMAT_1 = Path(__file__).parents[2] / "data" / "formats" / "detection-1.json"
"""As fine-tuning wrote it, with `max_tiles` then edited by hand."""


@pytest.mark.parametrize("text", ["{", '{"threshold": 7}', '{"format_version": 3}', '{"format_version": 1, "odd": 1}'])
def test_rules_that_cannot_be_read_are_refused_by_their_file(tmp_path, text):
    (tmp_path / DETECTION_FILE).write_text(text)
    with pytest.raises(CheckpointError, match=DETECTION_FILE):
        DetectionConfig.load(tmp_path)


def test_only_the_rules_that_were_set_are_saved(tmp_path):
    usual = DetectionConfig()
    tiling = usual.tiling.model_copy(update={"good_pixels": 21.0})
    (config := usual.model_copy(update={"threshold": usual.threshold, "tiling": tiling})).save(tmp_path)
    expected = {"format_version": 2, "threshold": usual.threshold, "tiling": {"good_pixels": 21}}
    assert json.loads((tmp_path / DETECTION_FILE).read_text()) == expected
    assert DetectionConfig.load(tmp_path) == config


def test_an_old_fine_tuned_folder_keeps_what_was_chosen_and_follows_the_defaults_for_the_rest(tmp_path):
    shutil.copyfile(FORMAT_1, tmp_path / DETECTION_FILE)
    config = DetectionConfig.load(tmp_path)
    assert config.naming == Naming() and config.tiling == Tiling(good_pixels=21, max_tiles=50)
    config.save(tmp_path)  # as training from that folder does
    assert json.loads((tmp_path / DETECTION_FILE).read_text()) == {
        "format_version": 2,
        "threshold": 0.3,
        "head_threshold": 0.55,
        "tiling": {"good_pixels": 21, "max_tiles": 50},
        "zooming": {"confident_score": 0.44, "crowded_score": 0.2, "blurred_score": 0.08},
    }


@pytest.mark.parametrize("version", [{}, {"format_version": 1}, {"format_version": 2}])
def test_a_rule_written_by_hand_holds_though_it_was_once_the_default(tmp_path, version):
    (tmp_path / DETECTION_FILE).write_text(json.dumps(version | {"naming": {"bias": 2.3}}))
    assert DetectionConfig.load(tmp_path).naming.bias == 2.3
