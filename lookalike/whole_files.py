"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def whole_file(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """What is written replaces `path` at the end. Until then it is in `scratch`, or else in a hidden file beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch or path.with_name(f".lookalike-{os.getpid()}.partial")
    try:
        with scratch.open("wb") as file:
            yield file
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
