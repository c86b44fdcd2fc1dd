"""Describes crops by the published DINOv2-S, on the CPU whatever runs the detector."""

import logging
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import load_file

from lookalike import export
from lookalike.export.bind import with_weights
from lookalike.export.sessions import cpu_session
from lookalike.export.stages import CROP_GRAPH
from lookalike.models.detr_vip.config import Dinov2Tower
from lookalike.models.towers.source import tower_weights
from lookalike.service.backends.cpu import safe_weight_bits
from lookalike.service.runtime.model_cache import cached_folder, digest, tuned_folder
from lookalike.service.runtime.worker import before_network_call
from lookalike.service.settings import Settings

log = logging.getLogger(__name__)


class CropEngine:
    def __init__(self, settings: Settings) -> None:
        """Slow the first time, when it prepares the graph for this machine."""
        weight_bits = safe_weight_bits()
        self.fingerprint = digest(CROP_GRAPH, f"{weight_bits}", Path(export.__file__).with_name("cpu.py"))

        def tune(folder: Path) -> None:
            from lookalike.export.cpu import tune_for_cpu  # slow to import, and only the first start needs it

            log.info("Preparing the tower that describes crops. This happens once.")
            weights = load_file(tower_weights(Dinov2Tower(), settings.backbone_dir))
            graph = with_weights(onnx.load(CROP_GRAPH), {f"tower.{name}": each for name, each in weights.items()})
            tune_for_cpu(graph, folder / CROP_GRAPH.name, weight_bits)

        folder = cached_folder(tuned_folder(settings.cache_dir, f"crops-{self.fingerprint}"), tune)
        self._session = cpu_session(folder / CROP_GRAPH.name, settings.threads)

    def describe(self, rgb_HW3: np.ndarray) -> np.ndarray:
        """[V], of unit length. One crop at a time, since a batch would share its int8 scales."""
        before_network_call("crops", 1)
        return self._session.run(None, {"rgb": rgb_HW3[None]})[0][0]
