"""A tiny INP-CC of the paper's design, with seeded weights, by way of the authors' checkpoint layout."""

import argparse
import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import torch

from lookalike.models.inp_cc.config import ClipDesign
from lookalike.models.towers.clip import Clip
from lookalike.training.interactions.importer import import_checkpoint

TINY_CLIP = {
    "image_side": 32,
    "width": 64,
    "tower_layers": 1,
    "text_width": 64,
    "text_layers": 1,
    "embedding_width": 32,
}
CLASSES = ["ride horse", "sit_on park bench", "hold umbrella", "hold horse"]
AUTHORS = Path(__file__).parent / "data" / "inp-cc-authors.json"
"""The names and shapes of their network's weights at this size, and what it gave with `seeded` ones."""


def seeded(name, shape):
    values = np.random.default_rng(zlib.crc32(name.encode())).normal(size=shape)
    if len(shape) > 1 and not name.startswith(("VPT", "img_scene_prompt_u", "img_scene_prompt_v")):
        values /= np.prod(shape[1:]) ** 0.5
    elif len(shape) < 2:
        values = 0.1 * values + name.endswith("weight") + 3 * name.endswith("logit_scale")
    return torch.tensor(values, dtype=torch.float32)


def authors_files(folder, shapes=None):
    """Their checkpoint, their description embeddings, and CLIP's own weights."""
    shapes = shapes or json.loads(AUTHORS.read_text())["shapes"]
    weights = {name: seeded(name, shape) for name, shape in shapes.items()}
    torch.save({"model": weights, "epoch": 79, "args": argparse.Namespace(lr=1e-4)}, folder / "checkpoint.pth")
    vectors = {name: seeded(name, [1, 64])[0].numpy() for name in CLASSES}
    (folder / "hico_embeddings_1108.pkl").write_bytes(pickle.dumps(vectors))
    clip = Clip(ClipDesign(**TINY_CLIP)).clip.state_dict()
    torch.save(clip | {"visual.proj": seeded("visual.proj", [64, 32])}, folder / "clip.pt")
    return folder / "checkpoint.pth", folder / "hico_embeddings_1108.pkl", folder / "clip.pt"


def tiny_clip_checkpoint(path):
    checkpoint, descriptions, clip = authors_files(path.parent)
    import_checkpoint(checkpoint, path, descriptions, None, str(clip))
    return path
