"""Text to token ids. Imports no torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

type Tokenize = Callable[[str], list[int]]


def read_tokenizer(path: Path) -> Tokenize:
    return unpadded(Tokenizer.from_str(path.read_text("utf-8")))


def unpadded(tokenizer: Any) -> Tokenize:
    """A plain install has tokenizers 1, and one with transformers has 0.23. They share no way to encode."""
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = None
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
    return lambda text: tokenizer.encode(text).ids
