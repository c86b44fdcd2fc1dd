"""Runs the published SigLIP's two towers, on the CPU whatever runs the detector."""

import logging
import shutil
from functools import partial
from pathlib import Path

import numpy as np

from lookalike.export.sessions import cpu_session
from lookalike.export.stages import SIGLIP_GRAPHS, SIGLIP_PATCHES_FILE, SIGLIP_POOLED, SIGLIP_VALUES
from lookalike.models.towers.siglip_sizes import PATCH, PIXELS
from lookalike.models.towers.source import SIGLIP_TOKENS, siglip_files
from lookalike.models.towers.tokens import read_tokenizer, siglip_ids
from lookalike.service.backends.cpu import safe_weight_bits
from lookalike.service.backends.towers import tower_folder
from lookalike.service.runtime.model_cache import cached_folder, is_whole, tune_apart
from lookalike.service.runtime.worker import before_network_call
from lookalike.service.settings import Settings

log = logging.getLogger(__name__)

siglip_folder = partial(tower_folder, "siglip", SIGLIP_GRAPHS)


class SiglipEngine:
    def __init__(self, settings: Settings) -> None:
        """Slow the first time, when it downloads the weights and prepares the graphs for this machine."""
        if not is_whole(folder := siglip_folder(settings)):
            log.info("Fetching and preparing the tower for open words, which is 813 MB. This happens once.")
            weights, tokens = siglip_files(settings.backbone_dir)  # first, so that the cache is not locked meanwhile
            cached_folder(folder, partial(_prepare, weights, tokens))
        self._tokenize = read_tokenizer(folder / SIGLIP_TOKENS.name)
        self._vision, self._text = (
            cpu_session(folder / each.name, settings.threads) for each in SIGLIP_GRAPHS.values()
        )
        self._patches = cpu_session(folder / SIGLIP_PATCHES_FILE, settings.threads)

    def see(self, rgb_HW3: np.ndarray) -> np.ndarray:
        """[D], of unit length. One picture at a time, since a batch would share its int8 scales."""
        before_network_call("siglip-vision", 1)
        return self._vision.run(None, {"input": rgb_HW3[None]})[0][0]

    def see_patches(self, rgb_HW3: np.ndarray) -> np.ndarray:
        """[rows, columns, D], of any length."""
        before_network_call("siglip-vision", 1)
        (values_1TD,) = self._vision.run([SIGLIP_VALUES], {"input": rgb_HW3[None]})
        (patches_1TD,) = self._patches.run(None, {SIGLIP_POOLED: values_1TD})
        return patches_1TD.reshape(PIXELS // PATCH, PIXELS // PATCH, -1)

    def read(self, text: str) -> np.ndarray:
        """[D], of unit length."""
        before_network_call("siglip-text", 1)
        return self._text.run(None, {"input": siglip_ids(self._tokenize, text)})[0][0]


def _prepare(weights: Path, tokens: Path, folder: Path) -> None:
    tune_apart("siglip_tuning", weights, safe_weight_bits(), folder)
    shutil.copyfile(tokens, folder / SIGLIP_TOKENS.name)
