"""Runs the published SAM 2.1 tiny, on the CPU whatever runs the detector."""

import logging
from functools import partial
from typing import NamedTuple

import numpy as np

from lookalike.export.sessions import cpu_session
from lookalike.export.stages import SAM_GRAPHS
from lookalike.models.towers.source import sam_weights
from lookalike.service.backends.cpu import safe_weight_bits
from lookalike.service.backends.towers import tower_folder
from lookalike.service.runtime.model_cache import cached_folder, is_whole, tune_apart
from lookalike.service.runtime.worker import before_network_call
from lookalike.service.settings import Settings

log = logging.getLogger(__name__)


class SamFeatures(NamedTuple):
    """Each has a row for each cell of a view."""

    cells: np.ndarray
    fine: np.ndarray
    finest: np.ndarray

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


sam_folder = partial(tower_folder, "sam", SAM_GRAPHS)


class SamEngine:
    def __init__(self, settings: Settings) -> None:
        """Slow the first time, when it downloads the weights and prepares the graphs for this machine."""
        if not is_whole(folder := sam_folder(settings)):
            log.info("Fetching and preparing the model for masks, which is 156 MB. This happens once.")
            weights = sam_weights(settings.backbone_dir)  # first, so that the cache is not locked meanwhile
            cached_folder(folder, partial(tune_apart, "sam_tuning", weights, safe_weight_bits()))
        self._encoder, self._decoder = (
            cpu_session(folder / each.name, settings.threads) for each in SAM_GRAPHS.values()
        )

    def encode(self, rgb_HW3: np.ndarray) -> SamFeatures:
        before_network_call("sam-encoder", 1)
        return SamFeatures(*self._encoder.run(None, {"rgb": rgb_HW3[None]}))

    def decode(
        self,
        features: SamFeatures,
        boxes_B4: np.ndarray,
        cells_BN: np.ndarray,
        centres_BN2: np.ndarray,
        bias_BN: np.ndarray,
        masked: int,
    ) -> list[np.ndarray]:
        """As `Decoder.forward`, with logits for the first `masked` of each box's cells."""
        before_network_call("sam-decoder", len(boxes_B4))
        inputs = {"boxes": boxes_B4.astype(np.float32), "centres": centres_BN2, "bias": bias_BN}
        details = {"fine": features.fine[cells_BN[:, :masked]], "finest": features.finest[cells_BN[:, :masked]]}
        return self._decoder.run(None, inputs | details | {"cells": features.cells[cells_BN]})
