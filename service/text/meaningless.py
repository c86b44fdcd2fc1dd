"""Names that may mean nothing: slips, codes and placeholders. The tower's vector for one fits any picture a little."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from lookalike.quoting import quoted
from lookalike.service.text.vocabulary import is_word, plain

NONSENSE = "zxcv", "qqq", "kfjd", "vbnm", "lmnop", "grulp", "xx", "42", "7", "?", ""
NONSENSE_MARGIN = 4
"""Such a name has one more rival: the best of these, raised by so many logits."""
PLACEHOLDERS = {"category", "class", "default", "foo", "my", "new", "none", "null", "other", "type", "unknown"}


def about_unfound(counts: Mapping[str, int], open_names: Sequence[str]) -> list[str]:
    return [
        f"nothing was found for {quoted(name)}, which may mean nothing to the model: check its spelling, or give an "
        "example"
        for name in open_names
        if not counts[name] and may_be_meaningless(name)
    ]


@lru_cache(maxsize=20_000)
def may_be_meaningless(name: str) -> bool:
    """A brand, or a rare word, is also outside the dictionary. The tower may know it all the same."""
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"\S*\d\S*", "", plain(name)))
    return not any(word not in PLACEHOLDERS and is_word(word) for word in words)
