"""Words as vectors, by MiniLM on ONNX Runtime. Not thread-safe."""

import logging
import shutil
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from cachetools import LRUCache

from lookalike.export.sessions import cpu_session
from lookalike.models.towers.source import MINILM_GRAPH, MINILM_TOKENS, hub_file
from lookalike.models.towers.tokens import Tokenize, read_tokenizer
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.model_cache import cached_folder
from lookalike.service.runtime.worker import before_network_call
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.settings import Settings

CACHED_WORDS = 20_000
FILES = (MINILM_GRAPH, MINILM_TOKENS)

log = logging.getLogger(__name__)


class Words:
    """A model holds the vectors of its own vocabulary, so MiniLM is only loaded when another word is asked for."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._cache = settings, LRUCache[str, np.ndarray](CACHED_WORDS)
        self._folder = settings.cache_dir / f"words-{MINILM_GRAPH.sha256[:16]}"
        self._unavailable = False

    def prepare(self) -> None:
        """Fetch the files now, so that no request waits for them. Detection does without, so it may start anyway."""
        try:
            self._files()
        except OSError as error:
            self._unavailable = True
            log.warning("Requests with words outside the model's vocabulary will be refused: %s", error)

    def vector(self, text: str) -> np.ndarray:
        """[F], of unit length. Each text is encoded alone, so that no other changes a bit of it."""
        count_lookup("words", hit=text in self._cache)
        if (vector_F := self._cache.get(text)) is None:
            tokenize, session = self._model
            ids_1T = np.array([tokenize(text.replace("_", " "))], np.int64)
            before_network_call("words", 1)
            inputs = {"input_ids": ids_1T, "attention_mask": np.ones_like(ids_1T), "token_type_ids": 0 * ids_1T}
            sum_F = session.run(None, inputs)[0][0].sum(0)
            vector_F = self._cache[text] = sum_F / np.linalg.norm(sum_F)
        return vector_F

    @cached_property
    def _model(self) -> tuple[Tokenize, onnxruntime.InferenceSession]:
        if self._unavailable:
            raise InvalidRequest(
                "a word is outside the model's vocabulary, and this service could not get the text tower that reads "
                "such words; its log has the cause"
            )
        return read_tokenizer(self._files() / MINILM_TOKENS.name), cpu_session(self._folder / MINILM_GRAPH.name, 1)

    def _files(self) -> Path:
        def fill(folder: Path) -> None:
            for file in FILES:
                shutil.copyfile(hub_file(file, self._settings.backbone_dir), folder / file.name)

        return cached_folder(self._folder, fill)
