"""The checkpoint format: one safetensors file whose header holds the format version and the configuration.

Reading one runs no code from it and needs no torch.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from lookalike.models.detr_vip.config import DetrVipConfig, Frozen
from lookalike.models.inp_cc.config import InpCcConfig
from lookalike.models.towers.source import tower_weights
from lookalike.quoting import describe

FORMAT_VERSION = 2
HEADER_KEY = "lookalike"
TOWER_PREFIX = "trunk.tower."
"""Before the names of the tower's tensors. A frozen tower's are left out of checkpoints."""
ADAPTERS_PREFIX = "trunk.adapters."

SHIPPED_DETECTOR = Path(__file__).parent / "weights" / "detr-vip-small"
"""A model folder: `CHECKPOINT_FILE` beside the graphs exported from it."""
SHIPPED_INTERACTIONS = SHIPPED_DETECTOR.with_name("inp-cc-small")
CHECKPOINT_FILE = "checkpoint.safetensors"
RESCORER_FILE, DETECTION_FILE, NAMES_FILE = COMPANION_FILES = (
    "rescorer.safetensors",
    "detection.json",
    "names.safetensors",
)
"""Optional in a detector's model folder. Each is made for the checkpoint beside it."""


def checkpoint_file(path: Path) -> Path:
    """`path` is a checkpoint, or the folder of a model or of a training run."""
    return path / CHECKPOINT_FILE if path.is_dir() else path


class CheckpointError(ValueError):
    pass


class Header(Frozen):
    format_version: int = FORMAT_VERSION
    architecture: Literal["detr-vip"] = "detr-vip"
    name: str
    config: DetrVipConfig


class InteractionHeader(Frozen):
    format_version: int = FORMAT_VERSION
    architecture: Literal["inp-cc"] = "inp-cc"
    name: str
    config: InpCcConfig


def write_checkpoint(path: Path, header: Header | InteractionHeader, tensors: Mapping[str, np.ndarray]) -> None:
    """Atomic: `path` holds the old checkpoint or the new one, never a part."""
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(save(dict(tensors), {HEADER_KEY: header.model_dump_json()}))
    partial.replace(path)


def read_header(path: Path) -> Header:
    return _read(path, Header, "a model of interactions, not a detector")


def read_interaction_header(path: Path) -> InteractionHeader:
    return _read(path, InteractionHeader, "a detector, not a model of interactions")


def holds_interactions(path: Path) -> bool:
    return header_fields(path).get("architecture") == "inp-cc"


def _read[H: (Header, InteractionHeader)](path: Path, kind: type[H], otherwise: str) -> H:
    if holds_interactions(path) != (kind is InteractionHeader):
        raise CheckpointError(f"{path} holds {otherwise}")
    try:
        return kind.model_validate(header_fields(path))
    except ValidationError as error:
        raise CheckpointError(f"{path} is not a Lookalike checkpoint: {describe(error)}") from error


def header_fields(path: Path, kind: str = "checkpoint", newest: int = FORMAT_VERSION) -> dict[str, Any]:
    """Of any safetensors file of a model folder. `newest` is the last format of that kind that can be read."""
    try:
        with safe_open(path, "numpy") as file:
            fields = json.loads((file.metadata() or {})[HEADER_KEY])
        version = fields["format_version"]
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise CheckpointError(f"{path} is not a Lookalike {kind}: {error!r}") from error
    if version > newest:
        raise CheckpointError(
            f"{path} has {kind} format {version}, and this release reads up to {newest}: upgrade Lookalike"
        )
    return fields


def read_weights(path: Path, backbone_dir: Path | None = None) -> dict[str, np.ndarray]:
    """Every tensor of the network: the checkpoint's, and a frozen tower's from `backbone_dir` or the hub."""
    tower, weights = read_header(path).config.tower, load_file(path)
    if tower.kind == "dinov2":
        frozen = load_file(tower_weights(tower, backbone_dir))
        del frozen["embeddings.mask_token"]  # only DINOv2's own training uses it
        weights |= {TOWER_PREFIX + name: tensor for name, tensor in frozen.items()}
        weights |= adapted({name: tensor.astype(np.float32) for name, tensor in weights.items()})
    return weights


def adapted(weights: Mapping[str, Any]) -> dict[str, Any]:
    """The tower's weights that have an adapter, with its change added. They are arrays or tensors."""
    up, down = (f"{ADAPTERS_PREFIX}{half}." for half in ("up", "down"))
    keys = [name.removeprefix(up) for name in weights if name.startswith(up)]
    names = [TOWER_PREFIX + key.replace("/", ".") for key in keys]
    return {
        name: weights[name] + weights[up + key] @ weights[down + key] for name, key in zip(names, keys, strict=True)
    }
