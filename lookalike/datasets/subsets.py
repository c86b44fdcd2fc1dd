"""Which of a data set's subsets is read, going by their names."""

import logging
import re
from collections.abc import Collection

from lookalike.datasets.labels import Split

TRAIN, VAL, TEST = {"train", "training", "support"}, {"val", "valid", "validation"}, {"test"}
SUBSET_WORDS = TRAIN | VAL | TEST
SPLIT_WORDS = {"train": [TRAIN], "test": [VAL, TEST]}
"""In order of preference."""

log = logging.getLogger(__name__)


def has_word(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(re.findall("[a-z]+", name.lower()))


def is_subset(name: str) -> bool:
    return has_word(name, SUBSET_WORDS)


def of_split(names: Collection[str], split: Split) -> list[str]:
    found = ([name for name in names if has_word(name, words)] for words in SPLIT_WORDS[split])
    return next(filter(None, found), [])


def choose_subsets(names: Collection[str], split: Split) -> list[str]:
    """If none is named for the split, those of other names stand in, or else the ones of the other split."""
    if chosen := of_split(names, split):
        return chosen
    chosen = [name for name in names if not is_subset(name)] or of_split(names, "test" if split == "train" else "train")
    log.warning("There is no %s subset, so this reads %s", "train" if split == "train" else "val", ", ".join(chosen))
    return chosen
