"""The class of a grounding phrase is the lemma of its head noun: "three red cars" is a "car"."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from lookalike.datasets.cache import cached_array

if TYPE_CHECKING:
    from spacy.tokens import Doc

SPACY_MODEL = "en_core_web_sm"
HEAD_ROLES = {"ROOT", "nsubj", "dobj", "pobj", "attr"}


def head_noun(phrase: Doc) -> str:
    """Empty for a phrase whose head is a pronoun, which names no class."""
    nouns = [token for token in phrase if token.pos_ == "NOUN"]
    head = next((noun for noun in nouns if noun.dep_ in HEAD_ROLES), (nouns or phrase)[-1])
    return "" if head.pos_ == "PRON" else head.lemma_.lower()


def head_nouns(phrases: Iterable[str]) -> dict[str, str]:
    distinct = sorted(set(phrases))

    def parse() -> np.ndarray:
        import spacy  # slow to import, and only grounding data needs it

        if not spacy.util.is_package(SPACY_MODEL):
            raise OSError(f"grounding data needs spaCy's English model: run `python -m spacy download {SPACY_MODEL}`")
        parsed = spacy.load(SPACY_MODEL, exclude=["ner"]).pipe(distinct)
        return np.array([head_noun(doc) for doc in tqdm(parsed, "Finding head nouns", len(distinct), disable=None)])

    return dict(zip(distinct, cached_array("head-nouns", [SPACY_MODEL, distinct], parse).tolist(), strict=True))
