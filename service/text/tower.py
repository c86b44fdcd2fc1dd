"""The vision-language tower, which is fetched in the background when a request first needs it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from cachetools import LRUCache
from safetensors.numpy import load_file

from lookalike.models.everyday import VECTORS_FILE
from lookalike.models.towers.siglip_sizes import WIDTH
from lookalike.service.backends.siglip import SiglipEngine, siglip_folder
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.on_demand import OnDemand
from lookalike.service.settings import Settings

CACHED_SENTENCES = 20_000


class Tower:
    def __init__(self, settings: Settings, *, waits: bool = True) -> None:
        """Unless it `waits`, it raises `ModelLoading` while it is being fetched."""
        opener, folder = partial(SiglipEngine, settings), partial(siglip_folder, settings)
        self.engine = OnDemand("the tower for open words", opener, folder, waits).get
        self._sentences = LRUCache[str, np.ndarray](CACHED_SENTENCES)
        self.everyday = {kind: each.astype(np.float32) for kind, each in load_file(VECTORS_FILE).items()}

    def read(self, sentences: Sequence[str]) -> np.ndarray:
        """[N, D], of unit length."""
        vectors_ND = np.zeros((len(sentences), WIDTH), np.float32)
        for row, sentence in enumerate(sentences):
            count_lookup("sentences", hit=sentence in self._sentences)
            if (vector_D := self._sentences.get(sentence)) is None:
                vector_D = self._sentences[sentence] = self.engine().read(sentence)
            vectors_ND[row] = vector_D
        return vectors_ND
