"""Negations in a caller's words. The models read past them, and would find the very thing that was ruled out."""

import re
from functools import lru_cache

ABOUT_NEGATION = (
    "holds a negation, which the model would read past. "
    "For the people who are not doing a thing, leave it out and ask with `absent`"
)

_NEGATION = re.compile(
    r"\b(?:no(?! \d)|not|never|neither|nor|nothing|cannot|without|w o|sans|missing|lack(?:s|ed|ing)?"
    r"|(?:is|are|was|were|do|does|did|has|have|ca|wo)n ?t)\b"
    r"|\bnon \w+$|\w{3,}less$"
)
_NAMES = re.compile(
    r"forget me not|\b(?:no|do not|non) (?:\w+ ){1,2}"
    r"(?:sign|signage|notice|sticker|poster|placard|banner|label|tag|symbol|zone|area)s?\b"
)
"""Such as "no parking sign"."""


@lru_cache(maxsize=20_000)
def is_negated(text: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"\bNo(?=[A-Z])", "no ", text).casefold())
    return bool(_NEGATION.search(_NAMES.sub("name", " ".join(words))))
