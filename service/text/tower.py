"""The vision-language tower, which is fetched in the background when a request first needs it."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from cachetools import LRUCache
from safetensors.numpy import load_file

from lookalike.models.everyday import VECTORS_FILE, Everyday, thing_sentence
from lookalike.models.towers.siglip_sizes import WIDTH
from lookalike.service.backends.siglip import SiglipEngine, siglip_folder
from lookalike.service.runtime.metrics import count_lookup
from lookalike.service.runtime.on_demand import OnDemand
from lookalike.service.settings import Settings
from lookalike.service.text.matching import Fit, tower_logits
from lookalike.service.text.meaningless import NONSENSE, NONSENSE_MARGIN, may_be_meaningless
from lookalike.service.text.vocabulary import plain, root

CACHED_SENTENCES = 20_000


class Tower:
    def __init__(self, settings: Settings, *, waits: bool = True) -> None:
        """Unless it `waits`, it raises `ModelLoading` while it is being fetched."""
        opener, folder = partial(SiglipEngine, settings), partial(siglip_folder, settings)
        self.engine = OnDemand("the tower for open words", opener, folder, waits).get
        self._sentences = LRUCache[str, np.ndarray](CACHED_SENTENCES)

    @cached_property
    def everyday(self) -> dict[str, np.ndarray]:
        """[R, D] for each of the lists of `Everyday`."""
        return {key: each.astype(np.float32) for key, each in load_file(VECTORS_FILE).items()}

    @cached_property
    def things_RD(self) -> np.ndarray:
        return np.concatenate([self.everyday["kinds"], self.everyday["things"]])

    @cached_property
    def doings_RD(self) -> np.ndarray:
        return np.concatenate([self.everyday["activities"], self.everyday["doings"]])

    def fit_names(self, pictures_ND: np.ndarray, names: Sequence[str], same_meaning: float) -> Fit:
        """Beside everyday things, and beside nonsense for a name that may be no more than that."""
        fit = Fit.of(pictures_ND, self.read_names(names), self.things_RD, same_meaning, self.kinds_of(names))
        if columns := [column for column, name in enumerate(names) if may_be_meaningless(name)]:
            bar_N1 = tower_logits(pictures_ND, self.read_names(NONSENSE)).max(1, keepdims=True) + NONSENSE_MARGIN
            fit.leads_NK[:, columns] = -np.logaddexp(-fit.leads_NK[:, columns], bar_N1 - fit.logits_NK[:, columns])
        return fit

    def read_names(self, names: Sequence[str]) -> np.ndarray:
        return self.read([thing_sentence(plain(name)) for name in names])

    def kinds_of(self, names: Sequence[str]) -> np.ndarray:
        """[R, K]: whether each of `things_RD` is a kind of each name, as a trout is of fish."""
        kinds_RK = np.zeros((len(self.things_RD), len(names)), bool)
        for column, name in enumerate(names):
            kinds_RK[self._kind_rows.get(root(name), []), column] = True
        return kinds_RK

    @cached_property
    def _kind_rows(self) -> dict[str, list[int]]:
        return {root(name): rows for name, rows in Everyday.load().kinds_of.items()}

    def read(self, sentences: Sequence[str]) -> np.ndarray:
        """[N, D], of unit length."""
        vectors_ND = np.zeros((len(sentences), WIDTH), np.float32)
        for row, sentence in enumerate(sentences):
            count_lookup("sentences", hit=sentence in self._sentences)
            if (vector_D := self._sentences.get(sentence)) is None:
                vector_D = self._sentences[sentence] = self.engine().read(sentence)
            vectors_ND[row] = vector_D
        return vectors_ND
