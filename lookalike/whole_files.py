"""Files that appear whole or not at all."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def whole_file(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """What is written replaces `path` at the end. Until then it is in `scratch`, or else in a hidden file beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch or path.with_name(f".lookalike-{os.getpid()}.partial")
    with unwinding_on_sigterm():
        try:
            with scratch.open("wb") as file:
                yield file
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """By default SIGTERM ends the process on the spot, with no cleaning up."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
