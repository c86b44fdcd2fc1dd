"""What a run keeps in its output folder: the checkpoint, and the state that resumes it exactly."""

import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import nn

from lookalike.datasets.problems import FileError
from lookalike.models.checkpoint import CHECKPOINT_FILE
from lookalike.training.config import RunConfig, merged
from lookalike.training.optimisers import Optimisers
from lookalike.training.ranks import rank_count
from lookalike.whole_files import whole_file

STATE_VERSION = 1
STATE_FILE = "state.pt"
CONFIG_FILE = "config.yaml"
FREE_TO_CHANGE = {"data", "backbone_dir", "workers", "save_every_steps", "batch_size"}
"""On resuming. The labels and the batch size over all ranks are compared in their place."""


class RunFolder:
    def __init__(self, path: Path, resume: bool) -> None:
        if path.exists() and any(path.iterdir()) and not (resume and (path / CONFIG_FILE).exists()):
            advice = "pass --resume to continue its run, or name" if (path / CONFIG_FILE).exists() else "name"
            raise FileExistsError(f"{path} is not empty: {advice} another folder")
        if (path / CHECKPOINT_FILE).exists() and not (path / STATE_FILE).exists():
            raise FileExistsError(f"{path} has a checkpoint but no {STATE_FILE}: name it as start_from of a new run")
        self.path, self.checkpoint, self.logs = path, path / CHECKPOINT_FILE, path / "tensorboard"

    def start(self, config: RunConfig) -> None:
        settings = yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
        with whole_file(self.path / CONFIG_FILE) as file:
            file.write(settings.encode())

    def save(
        self,
        step: int,
        identity: dict[str, Any],
        objective: nn.Module,
        optimisers: Optimisers,
        frozen: Callable[[str], bool],
    ) -> None:
        state = {
            "format_version": STATE_VERSION,
            "identity": identity,
            "step": step,
            "weights": {key: value for key, value in objective.state_dict().items() if not frozen(key)},
            "optimisers": [optimiser.state_dict() for optimiser in optimisers.each],
        }
        partial = self.path / f"{STATE_FILE}.partial"
        with partial.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.path / STATE_FILE)

    def restore(
        self, identity: dict[str, Any], objective: nn.Module, optimisers: Optimisers, frozen: Callable[[str], bool]
    ) -> int:
        """The number of steps done, which is 0 if nothing was saved."""
        path = self.path / STATE_FILE
        if not path.exists():
            return 0
        try:
            state = torch.load(path, "cpu", weights_only=True)
            version = state["format_version"]
        except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, OSError) as error:
            raise FileError(f"{path} is damaged, or is not the state of a training run") from error
        if version != STATE_VERSION:
            raise FileError(f"{path} has state format {version}, and this release reads {STATE_VERSION}")
        saved = merged(identity, state["identity"])  # a state has no word of settings that are newer than it
        if changed := [key for key, value in identity.items() if saved[key] != value]:
            raise ValueError(f"cannot resume {self.path}, which was started with different {', '.join(changed)}")
        kept = {key: value for key, value in objective.state_dict().items() if frozen(key)}
        objective.load_state_dict(kept | state["weights"])
        for optimiser, saved in zip(optimisers.each, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        return state["step"]


def run_identity(config: RunConfig, labels: str) -> dict[str, Any]:
    """Everything that must stay the same for a resumed run to be the same run."""
    settings = config.model_dump(mode="json", exclude=FREE_TO_CHANGE)
    return settings | {"labels": labels, "batch size over all ranks": config.batch_size * rank_count()}
