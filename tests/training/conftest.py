"""A tiny tower, generated pictures and tiny configurations, so that a training step takes a fraction of a second."""

import hashlib
import json

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from safetensors.torch import save_file

from lookalike.models.detr_vip.config import Dinov2Tower
from lookalike.models.towers.dinov2 import Dinov2
from lookalike.training.config import load_config, merged

COLOURS = {"tomato": (220, 40, 30), "lime": (60, 200, 60), "plum": (90, 40, 200)}
TINY = {"width": 32, "heads": 4, "ffn_width": 64, "prompt_layers": 1, "decoder_layers": 2, "queries": 16}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "training-cache"))


@pytest.fixture(scope="session")
def fruit(tmp_path_factory):
    """A COCO folder of 16 wide pictures, with one to four discs of three colours in each."""
    folder, rng, images, annotations = tmp_path_factory.mktemp("fruit"), np.random.default_rng(0), [], []
    (folder / "images").mkdir()
    for index in range(16):
        picture = Image.fromarray(rng.integers(100, 140, (96, 128, 3), np.uint8))
        for cell in rng.permutation(6)[: 1 + index % 4].tolist():
            size, label = int(rng.integers(22, 34)), int(rng.integers(3))
            x, y = 42 * (cell % 3) + int(rng.integers(8)), 48 * (cell // 3) + int(rng.integers(12))
            ImageDraw.Draw(picture).ellipse((x, y, x + size - 1, y + size - 1), list(COLOURS.values())[label])
            annotations.append({"image_id": index, "category_id": label, "bbox": [x, y, size, size]})
        picture.save(folder / "images" / f"{index}.png")
        images.append({"id": index, "file_name": f"{index}.png", "width": 128, "height": 96})
    categories = [{"id": index, "name": name} for index, name in enumerate(COLOURS)]
    labels = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(labels))
    return folder


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory, fruit):
    """Makes a shipped configuration tiny: `small` on a random DINOv2, or any other on a random Swin."""
    folder, sizes = tmp_path_factory.mktemp("tower"), {"width": 16, "heads": 2, "taps": (1, 2, 3, 4)}
    torch.manual_seed(0)
    mask = {"embeddings.mask_token": torch.zeros(1, 16)}
    save_file(Dinov2(Dinov2Tower(**sizes)).state_dict() | mask, folder / "model.safetensors")
    dinov2 = sizes | {"sha256": hashlib.sha256((folder / "model.safetensors").read_bytes()).hexdigest()}
    swin = {"width": 8, "depths": (1, 1, 1, 1), "heads": (1, 1, 2, 2), "window": 4, "drop_path": 0}
    common = {
        "data": [{"labels": fruit}],
        "steps": 4,
        "batch_size": 4,
        "workers": 0,
        "precision": "float32",
        "losses": {"denoising_boxes": 8},
        "optimiser": {"warmup_steps": 2},
        "text": {"library": "transformers", "name": "sentence-transformers/all-MiniLM-L6-v2"},
    }

    def make(name, **changes):
        if name == "small":
            tiny = {"backbone_dir": folder, "network": TINY | {"tower": dinov2, "image_side": 112}}
        else:
            layers = {"encoder_layers": 2, "fused_encoder_layers": 2}
            # Any smaller, and the coarsest level is one cell, whose group norm only amplifies rounding errors.
            network = TINY | layers | {"tower": swin, "image_side": 320}
            tiny = {"pretrained_swin": False, "network": network, "augmentation": {"scales": [0.5]}}
        return load_config(name, merged(merged(common, tiny), changes))

    return make
