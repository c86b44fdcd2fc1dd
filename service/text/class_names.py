"""Class names as prompts for the detector."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lookalike.models.checkpoint import NAMES_FILE
from lookalike.models.class_names import NamedPrompts
from lookalike.quoting import quoted
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.negation import is_negated
from lookalike.service.text.vocabulary import Names
from lookalike.service.text.words import Words

MAX_OPEN_NAMES = 2_000
"""Of a request and its set. Each costs a pass of the text tower when it is first met."""


class ReadNames(NamedTuple):
    prompts: dict[str, np.ndarray]
    """By label, for those that the detector knows."""
    open: list[str]
    """The others, which need the tower."""
    warnings: list[str]


NO_NAMES = ReadNames({}, [], [])


class ClassNames:
    def __init__(self, model_folder: Path, words: Words) -> None:
        self._names: Names | None = None
        self.all_prompts_KE = np.zeros((0, 0), np.float32)
        if (file := model_folder / NAMES_FILE).exists():
            known = NamedPrompts.load(file)
            self._names = Names("object", known.names, known.synonyms, words.vector, known.words_KF)
            self._prompts, self.all_prompts_KE = dict(zip(known.names, known.prompts_KE, strict=True)), known.prompts_KE

    @property
    def spellings(self) -> list[str]:
        return self._names.spellings if self._names else []

    def read(self, labels: Iterable[str]) -> ReadNames:
        read, label_of = ReadNames({}, [], []), dict[str, str]()
        for label in dict.fromkeys(labels):
            if self._names is None:
                advice = "It was not looked for: give an example of it"
                read.warnings.append(f"this detector knows no names, and so not {quoted(label)}. {advice}")
                continue
            if is_negated(label) and not self._names.exactly(label):
                advice = "It was not looked for: give an example of it, or ask for an interaction with `absent`"
                read.warnings.append(f"{quoted(label)} holds a negation, which the model would read past. {advice}")
                continue
            name, known, warning = self._names.look_up(label)
            if not known:
                read.open.append(label)
                if len(read.open) > MAX_OPEN_NAMES:
                    raise InvalidRequest(f"more names need the tower than the limit of {MAX_OPEN_NAMES:,}", "classes")
                continue
            if (other := label_of.setdefault(name, label)) != label:  # they would split its count
                raise InvalidRequest(f"{quoted(other)} and {quoted(label)} both mean {name!r}; use one", "classes")
            read.prompts[label] = self._prompts[name]
            read.warnings.extend([warning] if warning else [])
        return read
