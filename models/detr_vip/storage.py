"""A `DetrVip` to and from a checkpoint."""

from pathlib import Path

import torch

from lookalike.models.checkpoint import TOWER_PREFIX, Header, read_header, read_weights, write_checkpoint
from lookalike.models.detr_vip.model import DetrVip


def save_detector(model: DetrVip, path: Path, name: str, dtype: torch.dtype = torch.float32) -> None:
    tensors = {
        key: (tensor.to(dtype) if tensor.is_floating_point() else tensor).cpu().contiguous().numpy()
        for key, tensor in model.state_dict().items()
        if not (model.config.compact and key.startswith(TOWER_PREFIX))
    }
    write_checkpoint(path, Header(name=name, config=model.config), tensors)


def load_detector(path: Path, backbone_dir: Path | None = None) -> DetrVip:
    """In float32 and in evaluation mode."""
    model = DetrVip(read_header(path).config)
    model.load_state_dict({key: torch.from_numpy(array) for key, array in read_weights(path, backbone_dir).items()})
    return model.eval()
