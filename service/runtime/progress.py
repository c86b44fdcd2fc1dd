"""How far a search in tiles has come, for a caller who waits for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

PROGRESS_HEADER = "x-progress-token"


@dataclass
class Progress:
    done: int = 0
    planned: int = 0
    """Falls when tiles are skipped, and rises with a closer zoom or a further group of classes."""

    @contextmanager
    def followed(self) -> Iterator[None]:
        """The calls that are made within this report to it."""
        with current_progress.set(self):
            yield


current_progress: ContextVar[Progress | None] = ContextVar("current_progress", default=None)


def expect_tiles(left: int) -> None:
    if progress := current_progress.get():
        progress.planned = progress.done + left


def count_tile() -> None:
    if progress := current_progress.get():
        progress.done += 1
