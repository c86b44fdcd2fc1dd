"""Text to token ids. Imports no torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from lookalike.models.towers.siglip_sizes import CONTEXT, END_TOKEN

type Tokenize = Callable[[str], list[int]]


def read_tokenizer(path: Path) -> Tokenize:
    return unpadded(Tokenizer.from_str(path.read_text("utf-8")))


def siglip_ids(tokenize: Tokenize, text: str) -> np.ndarray:
    """[1, CONTEXT]. A longer text is cut."""
    ids = tokenize(text)[: CONTEXT - 1]
    return np.array([ids + [END_TOKEN] * (CONTEXT - len(ids))], np.int64)


def unpadded(tokenizer: Any) -> Tokenize:
    """A plain install has tokenizers 1, and one with transformers has 0.23. They share no way to encode."""
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = None
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
    return lambda text: tokenizer.encode(text).ids
