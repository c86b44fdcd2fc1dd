"""Training the detector."""

from pathlib import Path

import torch

from lookalike.models.checkpoint import TOWER_PREFIX
from lookalike.models.detr_vip.storage import save_detector
from lookalike.training.config import TrainingConfig
from lookalike.training.data.batches import Batches
from lookalike.training.data.corpus import Corpus
from lookalike.training.devices import local_device
from lookalike.training.initial import initial_network
from lookalike.training.loop import Loop, run
from lookalike.training.objective import Objective
from lookalike.training.ranks import rank, rank_count
from lookalike.training.tower_cache import TowerCache


class Trainer(Loop):
    def __init__(self, config: TrainingConfig, corpus: Corpus, cache: TowerCache | None = None) -> None:
        batches, cache = Batches(corpus, config, rank(), rank_count()), cache or TowerCache(config.tower_cache_gb)
        torch.manual_seed(config.seed)
        model = initial_network(config, batches, cache, local_device())
        super().__init__(config, Objective(model, config, corpus, cache), batches)

    def labels_fingerprint(self) -> str:
        return self.batches.corpus.fingerprint()

    def is_frozen(self, key: str) -> bool:
        return self.objective.model.config.compact and TOWER_PREFIX in key

    def save_checkpoint(self, path: Path, name: str) -> None:
        save_detector(self.objective.model, path, name)


def train(config: TrainingConfig, output: Path, resume: bool = False) -> Path:
    """Returns the path of the checkpoint."""
    return run(lambda: Trainer(config, Corpus.read(config.data)), output, resume)
