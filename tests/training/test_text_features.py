"""Text features of class names."""

import pytest
import torch

from lookalike.training import text_features as module
from lookalike.training.config import TextTower


def test_minilm_puts_related_names_together_and_is_not_loaded_twice(monkeypatch):
    tower = TextTower(library="transformers", name="sentence-transformers/all-MiniLM-L6-v2")
    names = ["dog", "puppy", "fire_extinguisher", "fire extinguisher"]
    dog, puppy, underscored, spaced = features = module.text_features(names, tower)
    assert dog @ puppy > dog @ spaced + 0.3
    assert (underscored @ spaced).item() == pytest.approx(1, abs=1e-5)
    monkeypatch.delattr(module, "_sentence_encoder")
    assert torch.equal(module.text_features(names, tower), features)
