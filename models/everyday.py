"""Everyday things and doings, with which a caller's words must compete, and the sentences that the tower reads.

A sentence that fits a picture well, but worse than one of these does, is probably not what the picture shows.
"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import yaml

from lookalike.models.checkpoint import SHIPPED_DETECTOR

VECTORS_FILE = SHIPPED_DETECTOR.with_name("everyday.safetensors")
"""The vector of each of `Everyday.sentences`, which `lookalike.export.everyday` writes."""


class Everyday(NamedTuple):
    things: list[str]
    kinds: list[str]
    """More exact than `things`."""
    doings: list[str]
    activities: list[str]
    """More exact than `doings`."""
    kinds_of: dict[str, list[int]]
    """By a broad name, such as "fish", its rows of `kinds`."""

    @staticmethod
    def load() -> Everyday:
        lists = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
        kinds, kinds_of = list[str](), defaultdict[str, list[int]](list)
        for broad, names in lists["kinds"].items():
            first = len(kinds)
            kinds += _listed(names)
            for name in _listed(broad):
                kinds_of[name] += range(first, len(kinds))
        things, doings, activities = (_listed(lists[key]) for key in ("things", "doings", "activities"))
        return Everyday(things, kinds, doings, activities, dict(kinds_of))

    @property
    def sentences(self) -> dict[str, list[str]]:
        return {
            "things": [*map(thing_sentence, self.things)],
            "kinds": [*map(thing_sentence, self.kinds)],
            "doings": [*map(doing_sentence, self.doings)],
            "activities": [*map(doing_sentence, self.activities)],
        }


def thing_sentence(name: str) -> str:
    return f"a photo of {with_article(name)}."


def doing_sentence(phrase: str) -> str:
    return f"a photo of a person {phrase}."


def with_article(name: str) -> str:
    return f"{'an' if name[:1] in 'aeiou' else 'a'} {name}"


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]
