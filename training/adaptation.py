"""Training the tower's adapters, while the published tower keeps its features from drifting."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.func import functional_call

from lookalike.models.checkpoint import ADAPTERS_PREFIX, TOWER_PREFIX, adapted
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.tensors import ImageFeatures
from lookalike.models.detr_vip.trunks import CompactTrunk, normalise
from lookalike.models.towers.dinov2 import Dinov2
from lookalike.models.towers.source import tower_weights

TEACHER_STRIDE = 4
"""The published tower sees only one image in so many, to save time."""


def load_published(tower: Dinov2, backbone_dir: Path | None) -> Dinov2:
    tensors = load_file(tower_weights(tower.config, backbone_dir))
    tower.load_state_dict({name: tensors[name] for name in tower.state_dict()})
    return tower


class Adaptation:
    def __init__(self, model: DetrVip, backbone_dir: Path | None) -> None:
        assert isinstance(model.trunk, CompactTrunk)
        self._trunk = model.trunk
        self._trunk.adapters.requires_grad_()
        self._trunk.look_log_gain.requires_grad_(False)  # so that appearance stays comparable with what it was
        whole = Dinov2(self._trunk.tower.config.model_copy(update={"windowed_blocks": ()}))
        self._teacher = load_published(whole, backbone_dir).to(self._trunk.look_mean.device)

    def encode_image(self, rgb_BHW3: Tensor) -> tuple[ImageFeatures, Tensor]:
        """The features, and the tower's squared distance from the published one, as a share of the latter's spread."""
        pixels_B3HW = normalise(rgb_BHW3)
        weights = dict(self._teacher.named_parameters(TOWER_PREFIX[:-1]))
        changed = adapted(weights | dict(self._trunk.adapters.named_parameters(ADAPTERS_PREFIX[:-1])))
        by_name = {name.removeprefix(TOWER_PREFIX): tensor for name, tensor in changed.items()}
        taps = functional_call(self._trunk.tower, by_name, pixels_B3HW)
        drifts = [
            ((ours[::TEACHER_STRIDE] - theirs).square().mean((0, 1, 2)) / theirs.var((0, 1, 2))).mean()
            for ours, theirs in zip(taps, self._teacher(pixels_B3HW[::TEACHER_STRIDE]), strict=True)
        ]
        return self._trunk.from_taps(pixels_B3HW, taps), torch.stack(drifts).mean()
