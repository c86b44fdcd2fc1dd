"""The training loop, whichever network it trains."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from lookalike.training.config import RunConfig
from lookalike.training.data.batches import Stream, generator
from lookalike.training.devices import local_device
from lookalike.training.optimisers import Optimisers
from lookalike.training.ranks import joined_ranks, of_each_rank, rank, rank_count, wait_for_ranks
from lookalike.training.run_folder import RunFolder, run_identity

log = logging.getLogger(__name__)


class Loop(ABC):
    """One rank's network, data and optimisers."""

    def __init__(self, config: RunConfig, objective: nn.Module, batches: Any) -> None:
        """`batches` has an item for each step, with a method `to`. `objective` turns one into named losses."""
        self.config, self.device, self.batches = config, local_device(), batches
        torch.backends.cuda.enable_cudnn_sdp(False)  # it stops to make a plan for every new shape
        self.objective: Any = objective.to(self.device).train()
        self.optimisers = Optimisers(objective, config.optimiser, len(batches))
        self._synchronised = objective
        if rank_count() > 1:  # each mode leaves the other's class heads unused, and a switch may leave others
            self._synchronised = DistributedDataParallel(objective, find_unused_parameters=True)

    @abstractmethod
    def labels_fingerprint(self) -> str: ...

    @abstractmethod
    def is_frozen(self, key: str) -> bool:
        """Whether this entry of the objective's state is the same at every start, and need not be saved."""

    @abstractmethod
    def save_checkpoint(self, path: Path, name: str) -> None: ...

    def backpropagate(self, step: int, batch: Any) -> dict[str, float]:
        """Leaves the gradients of all ranks' batch in the parameters, and returns its losses."""
        torch.manual_seed(generator(self.config.seed, Stream.DROPOUT, step, rank()).integers(2**63))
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


def run(prepare: Callable[[], Loop], output: Path, resume: bool) -> Path:
    """Returns the path of the checkpoint. Under `torchrun`, every rank calls this and the first one writes."""
    with joined_ranks(local_device()), ExitStack() as stack:
        if rank() > 0:
            logging.disable(logging.WARNING)
        folder, loop = RunFolder(output, resume), prepare()
        config, identity = loop.config, run_identity(loop.config, loop.labels_fingerprint())
        done, total = folder.restore(identity, loop.objective, loop.optimisers, loop.is_frozen), len(loop.batches)
        wait_for_ranks()  # none may find the folder filled by this very run
        if rank() > 0:
            for _ in loop.steps(done):
                pass
            return folder.checkpoint

        def save(step: int) -> None:
            folder.save(step, identity, loop.objective, loop.optimisers, loop.is_frozen)
            loop.save_checkpoint(folder.checkpoint, output.resolve().name)

        folder.start(config)
        log.info("Training on %d x %s from step %d of %d", rank_count(), loop.device.type, done, total)
        writer = stack.enter_context(SummaryWriter(folder.logs, purge_step=done + 1))
        progress = stack.enter_context(tqdm(desc="Training", total=total, initial=done, unit="step", disable=None))
        for step, figures in enumerate(loop.steps(done), done + 1):
            for name, value in figures.items():
                writer.add_scalar(name, value, step)
            progress.set_postfix(loss=f"{figures['loss/total']:.2f}", refresh=False)
            progress.update()
            if step % config.save_every_steps == 0 and step < total:
                writer.flush()
                save(step)
                if progress.disable:
                    log.info("Step %d of %d: loss %.2f", step, total, figures["loss/total"])
        save(total)
        log.info("Wrote %s", folder.checkpoint)
        return folder.checkpoint
