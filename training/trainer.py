"""The training loop."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from lookalike.training.config import TrainingConfig
from lookalike.training.data.batches import Batch, Batches, Stream
from lookalike.training.data.corpus import Corpus
from lookalike.training.devices import local_device
from lookalike.training.initial import initial_network
from lookalike.training.objective import Objective
from lookalike.training.optimisers import Optimisers
from lookalike.training.ranks import joined_ranks, of_each_rank, rank, rank_count, wait_for_ranks
from lookalike.training.run_folder import RunFolder, run_identity
from lookalike.training.tower_cache import TowerCache

log = logging.getLogger(__name__)


class Trainer:
    """One rank's network, data and optimisers."""

    def __init__(self, config: TrainingConfig, corpus: Corpus, cache: TowerCache | None = None) -> None:
        self.config, self.device = config, local_device()
        self.batches = Batches(corpus, config, rank(), rank_count())
        cache = cache or TowerCache(config.tower_cache_gb)
        torch.manual_seed(config.seed)
        model = initial_network(config, self.batches, cache, self.device)
        self.objective = Objective(model, config, corpus, cache).to(self.device).train()
        self.optimisers = Optimisers(self.objective, config.optimiser, len(self.batches))
        self._synchronised: nn.Module = self.objective
        if rank_count() > 1:  # each mode leaves the other's class heads unused, and a switch may leave others
            self._synchronised = DistributedDataParallel(self.objective, find_unused_parameters=True)

    def backpropagate(self, step: int, batch: Batch) -> dict[str, float]:
        """Leaves the gradients of all ranks' batch in the parameters, and returns its losses."""
        torch.manual_seed(self.batches.generator(Stream.DROPOUT, step, rank()).integers(2**63))
        losses = self._synchronised(batch.to(self.device))
        terms = torch.stack(list(losses.values()))
        terms.sum().backward()
        return dict(zip(losses, of_each_rank(terms).mean(0).tolist(), strict=True))

    def steps(self, done: int = 0) -> Iterator[dict[str, float]]:
        """Trains from step `done` to the end, and yields the figures of each step."""
        remaining = range(done, len(self.batches))
        pin = self.device.type == "cuda"
        loader = DataLoader(self.batches, None, sampler=remaining, num_workers=self.config.workers, pin_memory=pin)
        for step, batch in zip(remaining, loader, strict=True):
            losses = self.backpropagate(step, batch)
            terms = {f"loss/{name}": value for name, value in losses.items()}
            yield {"loss/total": sum(losses.values()), **terms, **self.optimisers.step(step)}


def train(config: TrainingConfig, output: Path, resume: bool = False) -> Path:
    """Returns the path of the checkpoint. Under `torchrun`, every rank calls this and the first one writes."""
    with joined_ranks(local_device()), ExitStack() as stack:
        if rank() > 0:
            logging.disable(logging.WARNING)
        folder = RunFolder(output, resume)
        corpus = Corpus.read(config.data)
        trainer, identity = Trainer(config, corpus), run_identity(config, corpus)
        done, total = folder.restore(identity, trainer.objective, trainer.optimisers), len(trainer.batches)
        wait_for_ranks()  # none may find the folder filled by this very run
        if rank() > 0:
            for _ in trainer.steps(done):
                pass
            return folder.checkpoint

        folder.start(config)
        log.info("Training on %d x %s from step %d of %d", rank_count(), trainer.device.type, done, total)
        writer = stack.enter_context(SummaryWriter(folder.logs, purge_step=done + 1))
        progress = stack.enter_context(tqdm(desc="Training", total=total, initial=done, unit="step", disable=None))
        for step, figures in enumerate(trainer.steps(done), done + 1):
            for name, value in figures.items():
                writer.add_scalar(name, value, step)
            progress.set_postfix(loss=f"{figures['loss/total']:.2f}", refresh=False)
            progress.update()
            if step % config.save_every_steps == 0 and step < total:
                writer.flush()
                folder.save(step, identity, trainer.objective, trainer.optimisers)
                if progress.disable:
                    log.info("Step %d of %d: loss %.2f", step, total, figures["loss/total"])
        folder.save(total, identity, trainer.objective, trainer.optimisers)
        log.info("Wrote %s. To serve it, first run `lookalike export` on it.", folder.checkpoint)
        return folder.checkpoint
