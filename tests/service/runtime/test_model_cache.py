import pytest

from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR
from lookalike.service.backends.engine import open_engine
from lookalike.service.runtime.model_cache import read_model
from lookalike.service.settings import Settings


def test_a_model_is_prepared_once_and_again_only_if_damaged(tmp_path):
    def prepare():
        return open_engine(Settings(cache_dir=tmp_path), read_model(SHIPPED_DETECTOR)).folder / "gate.onnx"

    graph = prepare()
    content, written = graph.read_bytes(), graph.stat().st_mtime_ns
    assert prepare().stat().st_mtime_ns == written
    graph.write_bytes(content[:100])
    assert prepare().stat().st_size == len(content)


def test_a_tilde_in_a_folder_is_the_home_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Settings(cache_dir="~/models").cache_dir == tmp_path / "models"


def test_a_checkpoint_in_place_of_its_folder_gets_the_remedy():
    with pytest.raises(NotADirectoryError, match="name a model's folder"):
        read_model(SHIPPED_DETECTOR / CHECKPOINT_FILE)
