"""The rescorer's network, and its file: safetensors, with the format version and the cues' names in its header."""

import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from lookalike.models.checkpoint import HEADER_KEY, header_fields
from lookalike.models.rescoring.cues import Cues, sigmoid

FORMAT_VERSION = 1
CUE_LIMIT = 4
"""In standard deviations. Beyond it a cue counts as no more extreme, so that nothing is extrapolated."""


class Rescorer(NamedTuple):
    """One hidden layer, whose output is added to the detector's logit."""

    names: list[str]
    tensors: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(header_fields(path, "rescorer", FORMAT_VERSION)["cues"], load_file(path))

    def save(self, path: Path) -> None:
        header = {"format_version": FORMAT_VERSION, "cues": self.names}
        path.write_bytes(save(self.tensors, {HEADER_KEY: json.dumps(header)}))

    def hidden(self, cues: Cues) -> np.ndarray:
        cues_PC, tensors = np.stack([cues[name] for name in self.names], 1, dtype=np.float32), self.tensors
        standard_PC = ((cues_PC - tensors["mean"]) / tensors["deviation"]).clip(-CUE_LIMIT, CUE_LIMIT)
        hidden = standard_PC @ tensors["0.weight"].T + tensors["0.bias"]
        return hidden * sigmoid(hidden)

    def logits(self, cues: Cues) -> np.ndarray:
        return cues["logit"] + self.hidden(cues) @ self.tensors["2.weight"][0] + self.tensors["2.bias"]
