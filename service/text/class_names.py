"""Class names as prompts for the detector."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lookalike.models.checkpoint import NAMES_FILE
from lookalike.models.class_names import NamedPrompts
from lookalike.quoting import quoted
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.text.vocabulary import Names
from lookalike.service.text.words import Words

ADVICE = ". It was not looked for: give an example of it"


class ClassNames:
    def __init__(self, model_folder: Path, words: Words) -> None:
        self._names: Names | None = None
        if (file := model_folder / NAMES_FILE).exists():
            known = NamedPrompts.load(file)
            self._names = Names("object", known.names, known.synonyms, words.vector, known.words_KF)
            self._prompts = dict(zip(known.names, known.prompts_KE, strict=True))

    def prompts(self, labels: Iterable[str]) -> tuple[dict[str, np.ndarray], list[str]]:
        """By label, for those that are known, and warnings."""
        prompts, warnings, label_of = {}, [], dict[str, str]()
        for label in dict.fromkeys(labels):
            if self._names is None:
                warnings.append(f"this detector knows no names, and so not {quoted(label)}{ADVICE}")
                continue
            name, known, warning = self._names.look_up(label)
            if known and (other := label_of.setdefault(name, label)) != label:  # they would split its count
                raise InvalidRequest(f"{quoted(other)} and {quoted(label)} both mean {name!r}; use one", "classes")
            if known:
                prompts[label] = self._prompts[name]
            if warning:
                warnings.append(warning if known else warning + ADVICE)
        return prompts, warnings
