"""The names that a detector knows without examples, and their file: safetensors, with the names in its header."""

import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from lookalike.models.checkpoint import HEADER_KEY, CheckpointError

FORMAT_VERSION = 1


class NamedPrompts(NamedTuple):
    names: list[str]
    synonyms: dict[str, str]
    prompts_KE: np.ndarray
    """The mean prompt of each name's training examples."""
    words_KF: np.ndarray
    """Each name, by the text tower."""

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[HEADER_KEY])
            if header["format_version"] > FORMAT_VERSION:
                raise CheckpointError(f"{path} has names in format {header['format_version']}: upgrade Lookalike")
            return cls(header["names"], header["synonyms"], file.get_tensor("prompts"), file.get_tensor("words"))

    def save(self, path: Path) -> None:
        header = {"format_version": FORMAT_VERSION, "names": self.names, "synonyms": self.synonyms}
        path.write_bytes(save({"prompts": self.prompts_KE, "words": self.words_KF}, {HEADER_KEY: json.dumps(header)}))
