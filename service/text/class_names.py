"""Class names as prompts for the detector. A `small` interaction model holds a prototype for each of its objects."""

from collections.abc import Iterable, Sequence

import numpy as np

from lookalike.quoting import quoted
from lookalike.service.interactions.network import ModelFolder
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.text.vocabulary import Names
from lookalike.service.text.words import Words

ADVICE = ". It was not looked for: give an example of it"


class ClassNames:
    def __init__(self, folders: Sequence[ModelFolder], detector_sha256: str, words: Words) -> None:
        """Takes the first of `folders` whose prototypes were made by that detector."""
        self._names: Names | None = None
        for folder in folders:
            design, vocabulary = folder.config.design, folder.config.vocabulary
            if self._names is None and design.kind == "pairs" and design.detector == detector_sha256:
                vectors_KF = folder.array("object_words")
                self._names = Names("object", vocabulary.objects, vocabulary.synonyms, words.vector, vectors_KF)
                self._prompts = dict(zip(vocabulary.objects, folder.array("prototypes"), strict=True))

    def prompts(self, labels: Iterable[str]) -> tuple[dict[str, np.ndarray], list[str]]:
        """By label, for those that are known, and warnings."""
        prompts, warnings, label_of = {}, [], dict[str, str]()
        for label in dict.fromkeys(labels):
            if self._names is None:
                warnings.append(f"this detector knows no names, and so not {quoted(label)}{ADVICE}")
                continue
            name, known, warning = self._names.look_up(label)
            if known and (other := label_of.setdefault(name, label)) != label:  # they would split its count
                raise InvalidRequest(f"classes: {quoted(other)} and {quoted(label)} both mean {name!r}; use one")
            if known:
                prompts[label] = self._prompts[name]
            if warning:
                warnings.append(warning if known else warning + ADVICE)
        return prompts, warnings
