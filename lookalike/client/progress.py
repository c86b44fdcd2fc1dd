"""A bar on the terminal for a call that takes long."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from lookalike.service.runtime.progress import Progress

QUIET_S = 3.0
REDRAW_S = 0.25
WITH_TILES = "Searching {percentage:3.0f}%|{bar}| {n}/{total} tiles [{elapsed}, Ctrl-C stops]"
WITHOUT_TILES = "Working [{elapsed}, Ctrl-C stops]"


@contextmanager
def progress_bar() -> Iterator[None]:
    """For the one call that is made within this. Nothing is shown, or asked of a server, but on a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    progress, ended = Progress(), threading.Event()

    def draw() -> None:
        with tqdm(delay=QUIET_S, leave=False, miniters=0, dynamic_ncols=True, bar_format=WITHOUT_TILES) as bar:
            while not ended.wait(REDRAW_S):
                done, planned = progress.done, progress.planned
                bar.total, bar.bar_format = planned, WITH_TILES if done < planned else WITHOUT_TILES
                bar.n = bar.last_print_n = done
                bar.update(0)

    drawing = threading.Thread(target=draw, name="progress", daemon=True)
    drawing.start()
    try:
        with progress.followed():
            yield
    finally:
        ended.set()
        drawing.join()
