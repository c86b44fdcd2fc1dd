"""A frozen tower gives the same output for the same pixels, and on a CPU it is much of a step: so keep its outputs."""

import hashlib

import torch
from cachetools import LRUCache
from torch import Tensor

from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.tensors import ImageFeatures
from lookalike.models.detr_vip.trunks import CompactTrunk, normalise


class TowerCache:
    """May be shared by networks that have the same tower."""

    def __init__(self, gigabytes: float) -> None:
        self._taps: LRUCache[tuple, Tensor] = LRUCache(gigabytes * 1e9, getsizeof=lambda taps: taps.nbytes)

    def encode_image(self, model: DetrVip, rgb_BHW3: Tensor) -> ImageFeatures:
        if not isinstance(model.trunk, CompactTrunk) or not self._taps.maxsize:
            return model.encode_image(rgb_BHW3)
        # One image at a time and always rounded, so that the result does not depend on what the cache holds.
        taps = torch.cat([self._taps_of(model.trunk, rgb_1HW3).float() for rgb_1HW3 in rgb_BHW3.split(1)], 1)
        return model.trunk.from_taps(normalise(rgb_BHW3), taps.to(rgb_BHW3.device).unbind())

    def _taps_of(self, trunk: CompactTrunk, rgb_1HW3: Tensor) -> Tensor:
        key = (rgb_1HW3.shape, hashlib.sha256(rgb_1HW3.cpu().numpy().tobytes()).digest())
        taps = self._taps.get(key)
        if taps is None:
            taps = torch.stack(trunk.tower(normalise(rgb_1HW3))).to("cpu", torch.float16)
            if taps.nbytes <= self._taps.maxsize:
                self._taps[key] = taps
        return taps
