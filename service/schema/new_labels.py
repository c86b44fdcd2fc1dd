"""Slips in the labels that a call brings, which would make a class of their own and take another's boxes."""

import re
from collections.abc import Collection, Iterable, Sequence

from lookalike.quoting import quoted
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import DEFAULT_LABEL, Click, Example, StoredExample

LONGEST_CODE = 2
"""Case may tell such short labels apart, as in "a" and "A"."""


def check_new_labels(
    marks: Iterable[Example | Click | StoredExample], names: Sequence[str], held: Collection[str]
) -> None:
    """`held` are the classes of the prompt set, which stay usable whatever they are."""
    positives = [mark for mark in marks if not mark.negative]
    if not (new := {*names, *(mark.label for mark in positives)}.difference(held)):
        return
    defined = {*held, *names, *(mark.label for mark in positives if mark.scope == "class")}
    corrected = {mark.label for mark in positives if mark.scope == "similar"}
    if defined and DEFAULT_LABEL in corrected - defined:
        raise InvalidRequest(f"a correction needs the `label` of its class, such as {quoted(min(defined))}")
    spellings = {_folded(label): label for label in sorted(held)}
    for label in sorted(new):
        if len(label) > LONGEST_CODE and (other := spellings.setdefault(_folded(label), label)) != label:
            raise InvalidRequest(
                f"the labels {quoted(other)} and {quoted(label)} differ only in case or spacing; use one"
            )


def _folded(label: str) -> str:
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])", "", label.casefold())
