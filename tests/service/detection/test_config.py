"""A model folder's own rules."""

import pytest

from lookalike.models.checkpoint import DETECTION_FILE, CheckpointError
from lookalike.service.detection.config import DetectionConfig


@pytest.mark.parametrize("text", ["{", '{"threshold": 7}', '{"format_version": 2}'])
def test_rules_that_cannot_be_read_are_refused_by_their_file(tmp_path, text):
    (tmp_path / DETECTION_FILE).write_text(text)
    with pytest.raises(CheckpointError, match=DETECTION_FILE):
        DetectionConfig.load(tmp_path)
