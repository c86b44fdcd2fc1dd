"""Matching a caller's words to the names that a model knows, whatever their case or inflection."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from lookalike.quoting import quoted

ARTICLES = {"a", "an", "the"}
SAME_MEANING = 0.85
"""The cosine from which MiniLM's nearest name is taken for the word. Related things, such as cat and dog, lie below."""


def plain(text: str) -> str:
    words = unicodedata.normalize("NFKC", text).casefold().replace("_", " ").replace("-", " ").split()
    return " ".join([word for word in words if word not in ARTICLES] or words)


@lru_cache(maxsize=20_000)
def root(text: str) -> str:
    """The same for "Riding", "rode" and "ride"."""
    return " ".join(_stem(word) for word in _lemmas(text))


def infinitive(text: str) -> str:
    """Of a verb. The dictionary leaves "feeding" as it is, because that is a noun too."""
    return " ".join(_stem(word) if word.endswith("ing") else word for word in _lemmas(text))


def lemma(word: str) -> str:
    import simplemma  # slow to load, and exact names do without

    return simplemma.lemmatize(word, "en").casefold()


def is_word(word: str) -> bool:
    import simplemma

    return simplemma.is_known(word, "en")


def _lemmas(text: str) -> list[str]:
    return [lemma(word) for word in plain(text).split()]


def _stem(word: str) -> str:
    import snowballstemmer

    return snowballstemmer.stemmer("english").stemWord(word)


class Meaning(NamedTuple):
    name: str
    """The known name that is meant, or else the nearest."""
    known: bool
    warning: str = ""
    """Unless the match is certain. It may be continued with what follows from it."""


class Names:
    def __init__(
        self,
        kind: str,
        names: Sequence[str],
        synonyms: Mapping[str, str],
        embed: Callable[[str], np.ndarray],
        vectors_NF: np.ndarray | None = None,
    ) -> None:
        """`kind` is "verb" or "object". `vectors_NF` saves embedding the names."""
        self._kind, self._names, self._embed, self._vectors_NF = kind, names, embed, vectors_NF
        spellings = {other: name for other, name in synonyms.items() if name in names} | {name: name for name in names}
        self._by_spelling = {plain(spelling): name for spelling, name in spellings.items()}

    @property
    def spellings(self) -> list[str]:
        """The names and their synonyms."""
        return list(self._by_spelling)

    def exactly(self, text: str) -> str | None:
        """The name, if `text` is a form of it or of a synonym."""
        if text in self._names:
            return text
        return self._by_spelling.get(plain(text)) or self._by_root.get(root(text))

    def look_up(self, text: str) -> Meaning:
        if name := self.exactly(text):
            return Meaning(name, True)
        if self._vectors_NF is None:  # not a cached_property, whose lock would be held while other jobs have the turn
            self._vectors_NF = np.stack([self._embed(self.base_form(name)) for name in self._names])
        likeness_N = self._vectors_NF @ self._embed(self.base_form(text))
        name = self._names[likeness_N.argmax()]
        if likeness_N.max() >= SAME_MEANING:
            return Meaning(name, True, f"the {self._kind} {quoted(text)} was taken to mean {quoted(name)}")
        warning = f"the model does not know the {self._kind} {quoted(text)}, and the nearest that it knows is {name!r}"
        return Meaning(name, False, warning)

    def base_form(self, text: str) -> str:
        return infinitive(text) if self._kind == "verb" else " ".join(_lemmas(text))

    @cached_property
    def _by_root(self) -> dict[str, str]:
        return {root(spelling): name for spelling, name in self._by_spelling.items()}
