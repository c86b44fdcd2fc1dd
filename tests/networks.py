"""Small networks, and weights that any test can make again."""

import zlib

import numpy as np
import torch
from harness import picture

from lookalike.models.checkpoint import TOWER_PREFIX
from lookalike.models.detr_vip.config import PRESETS, DetrVipConfig
from lookalike.models.detr_vip.model import DetrVip

_SMALL_HEAD = {"width": 32, "heads": 2, "ffn_width": 32, "prompt_layers": 1, "decoder_layers": 2, "queries": 20}
_SMALL_TOWERS = {
    "dinov2": {"width": 16, "heads": 2, "taps": (1, 2, 3, 4)},
    "swin": {"width": 8, "depths": (2, 1, 1, 1), "heads": (1, 1, 2, 2)},
}


def tiny_config(preset, **changes):
    """The preset's design at a size that runs in milliseconds."""
    fields = PRESETS[preset].model_dump() | _SMALL_HEAD | {"encoder_layers": 2, "fused_encoder_layers": 1}
    fields["tower"] |= _SMALL_TOWERS[fields["tower"]["kind"]]
    return DetrVipConfig.model_validate(fields | {"image_side": 6 * PRESETS[preset].size_step} | changes)


def seeded_head(model):
    """Values that depend only on each tensor's name and shape. Unlike new weights, none is zero."""
    tensors = {}
    for name, tensor in model.state_dict().items():
        if not name.startswith(TOWER_PREFIX):
            noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(tensor.shape)
            is_scale = name.endswith(("weight", "gain", "look_std"))
            values = noise / tensor[0].numel() ** 0.5 if tensor.ndim > 1 else is_scale + 0.1 * noise
            tensors[name] = torch.from_numpy(values).float()
    return tensors


def tiny_network(preset, **changes):
    torch.manual_seed(0)
    model = DetrVip(tiny_config(preset, **changes)).eval().requires_grad_(False)
    model.load_state_dict(seeded_head(model), strict=False)
    return model


def pixels(name, width, height):
    """[1, H, W, 3]"""
    return torch.from_numpy(np.array(picture(name).convert("RGB").resize((width, height))))[None]
