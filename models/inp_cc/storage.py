"""An INP-CC network of either design, to and from a checkpoint."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from lookalike.models.checkpoint import InteractionHeader, read_interaction_header, write_checkpoint
from lookalike.models.inp_cc.clip_network import ClipInpCc
from lookalike.models.inp_cc.pair_network import PairInpCc

InpCc = PairInpCc | ClipInpCc


def save_interactions(model: InpCc, path: Path, name: str, dtype: torch.dtype = torch.float32) -> None:
    """With CLIP's towers, if it has them, so that serving needs no other file."""
    tensors = {key: tensor.to(dtype).cpu().contiguous().numpy() for key, tensor in model.state_dict().items()}
    write_checkpoint(path, InteractionHeader(name=name, config=model.config), tensors)


def load_interactions(path: Path) -> InpCc:
    """In float32 and in evaluation mode."""
    config = read_interaction_header(path).config
    model = PairInpCc(config) if config.design.kind == "pairs" else ClipInpCc(config)
    model.load_state_dict(load_file(path))
    return model.eval()
