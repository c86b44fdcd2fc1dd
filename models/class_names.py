"""The names that a detector knows without examples, and their file: safetensors, with the names in its header."""

import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from lookalike.models.checkpoint import HEADER_KEY, header_fields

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
        header, tensors = header_fields(path, "name list", FORMAT_VERSION), load_file(path)
        return cls(header["names"], header["synonyms"], tensors["prompts"], tensors["words"])

    def save(self, path: Path) -> None:
        header = {"format_version": FORMAT_VERSION, "names": self.names, "synonyms": self.synonyms}
        path.write_bytes(save({"prompts": self.prompts_KE, "words": self.words_KF}, {HEADER_KEY: json.dumps(header)}))
