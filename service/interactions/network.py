"""What the recogniser asks of an interaction model, whichever its design, and that model's folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from safetensors import safe_open

from lookalike.export.interactions_stages import INTERACTION_STAGES, PAIRS, bound_interaction_graphs
from lookalike.export.sessions import cpu_session
from lookalike.export.stages import graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE, read_interaction_header
from lookalike.service.backends.engine import open_pairs_engine
from lookalike.service.detection.images import EncodedImage
from lookalike.service.runtime.worker import before_network_call
from lookalike.service.settings import Settings
from lookalike.service.text.vocabulary import Names

CACHED_CLASSES = 20_000

Asked = tuple[str, str | None]
"""A verb and an object, as known names or in their base forms. None is an object that is known by example."""


class Given(NamedTuple):
    """Objects that a question is about."""

    boxes_N4: np.ndarray
    scores_N: np.ndarray


class Pairs(NamedTuple):
    boxes_P24: np.ndarray
    """The person's and the object's xyxy, as fractions of the image."""
    confidence_P: np.ndarray
    """That they interact, already raised to the power gamma."""
    sureness_P: np.ndarray
    """That both boxes hold something, whether or not the two interact."""
    embeddings_PE: np.ndarray
    traits_PV: np.ndarray
    """Of unit length. Pairs are compared with examples by these."""
    objects_PK: np.ndarray
    """The probability of each of the vocabulary's objects."""
    crowded: bool = False
    """Whether clear people or objects were left out."""

    def select(self, which: np.ndarray) -> Pairs:
        return Pairs._make([*(array[which] for array in self[:-1]), self.crowded])


class Network(Protocol):
    verbs: Names
    objects: Names
    reads_any_word: bool
    """Whether it has a vision-language tower of its own. If not, words that it does not know go to the detector's."""

    def pairs(self, image: EncodedImage, people_N4: np.ndarray | None, objects: Given | None) -> Pairs | None:
        """Of the given people and objects, or else of those that it finds. None if there is no pair."""

    def describe(self, image: EncodedImage, boxes_N24: np.ndarray) -> Pairs:
        """Pairs that were drawn as examples."""

    def probabilities(self, pairs: Pairs, classes: Sequence[Asked]) -> np.ndarray:
        """[P, C]: of each verb, if the pair interacts and has that object. No column depends on another."""

    def objects_of(self, verb: str) -> Sequence[str]:
        """What "any object" stands for."""

    def suppress(self, boxes_N24: np.ndarray, scores_N: np.ndarray) -> np.ndarray:
        """[N]: the scores of one query after pair suppression, which only better pairs affect. -1 is dropped."""


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint = path, path / CHECKPOINT_FILE
        self._require(self.checkpoint)
        header = read_interaction_header(self.checkpoint)
        self.name, self.config = header.name, header.config
        for stage in INTERACTION_STAGES:
            self._require(graph_path(path, stage))

    def array(self, name: str) -> np.ndarray:
        with safe_open(self.checkpoint, "numpy") as file:
            return file.get_tensor(name).astype(np.float32)

    def _require(self, file: Path) -> None:
        if not file.is_file():
            raise FileNotFoundError(f"{self.path} is not a model folder: it has no {file.name}. See `lookalike export`")


class Graphs:
    def __init__(self, folder: ModelFolder, settings: Settings, threads: int | None) -> None:
        """`threads` are for the CPU, which runs the words' graph whatever the backend."""
        self._pairs, self._sessions = open_pairs_engine(settings, folder.path), {}
        for stage, graph in bound_interaction_graphs(folder.path).items():
            if stage != PAIRS or self._pairs is None:
                self._sessions[stage] = cpu_session(graph.SerializeToString(), threads)

    def run(self, stage: str, rows: int, *inputs: np.ndarray) -> list[np.ndarray]:
        before_network_call(stage, rows)
        if stage == PAIRS and self._pairs is not None:
            return self._pairs(*inputs)
        session = self._sessions[stage]
        return session.run(None, {value.name: x for value, x in zip(session.get_inputs(), inputs, strict=True)})
