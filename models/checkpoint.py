"""The checkpoint format: one safetensors file whose header holds the format version and the configuration.

Reading one runs no code from it and needs no torch.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from lookalike.models.detr_vip.config import DetrVipConfig, Frozen
from lookalike.models.towers.source import tower_weights

FORMAT_VERSION = 1
HEADER_KEY = "lookalike"
TOWER_PREFIX = "trunk.tower."
"""Before the names of the tower's tensors. A frozen tower's are left out of checkpoints."""

SHIPPED_DETECTOR = Path(__file__).parent / "weights" / "detr-vip-small"
"""A model folder: `CHECKPOINT_FILE` beside the graphs exported from it."""
CHECKPOINT_FILE = "checkpoint.safetensors"


class CheckpointError(ValueError):
    pass


class Header(Frozen):
    format_version: int = FORMAT_VERSION
    architecture: Literal["detr-vip"] = "detr-vip"
    name: str
    config: DetrVipConfig


def write_checkpoint(path: Path, header: Header, tensors: Mapping[str, np.ndarray]) -> None:
    """Atomic: `path` holds the old checkpoint or the new one, never a part."""
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(save(dict(tensors), {HEADER_KEY: header.model_dump_json()}))
    partial.replace(path)


def read_header(path: Path) -> Header:
    try:
        with safe_open(path, "numpy") as file:
            fields = json.loads((file.metadata() or {})[HEADER_KEY])
        if fields["format_version"] > FORMAT_VERSION:
            raise CheckpointError(
                f"{path} has checkpoint format {fields['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade Lookalike"
            )
        return Header.model_validate(fields)
    except (SafetensorError, KeyError, json.JSONDecodeError, ValidationError) as error:
        raise CheckpointError(f"{path} is not a Lookalike checkpoint: {error!r}") from error


def read_weights(path: Path, backbone_dir: Path | None = None) -> dict[str, np.ndarray]:
    """Every tensor of the network: the checkpoint's, and a frozen tower's from `backbone_dir` or the hub."""
    tower, weights = read_header(path).config.tower, load_file(path)
    if tower.kind == "dinov2":
        frozen = load_file(tower_weights(tower, backbone_dir))
        del frozen["embeddings.mask_token"]  # only DINOv2's own training uses it
        weights |= {TOWER_PREFIX + name: tensor for name, tensor in frozen.items()}
    return weights
