"""What the benchmarks of teaching share: their options, a user's view of an answer, and their tables."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import areas
from lookalike.service.schema.messages import Detection
from lookalike.training.evaluation.matching import match


class Mistakes(NamedTuple):
    false_N4: np.ndarray
    """The surest first."""
    missed_M4: np.ndarray
    """The largest first."""

    @staticmethod
    def of(detections: Sequence[Detection], true_M4: np.ndarray) -> Mistakes:
        found_N4 = np.array([each.box for each in detections]).reshape(-1, 4)
        true_N = match(found_N4, true_M4)
        missed_M4 = np.delete(true_M4, true_N[true_N >= 0], 0)
        return Mistakes(found_N4[true_N < 0], missed_M4[np.argsort(-areas(missed_M4), stable=True)])

    @property
    def count(self) -> int:
        return len(self.false_N4) + len(self.missed_M4)


def arguments(description: str | None, **defaults: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("labels", type=Path, nargs="+", help="labelled folders or files, as for `lookalike eval`")
    parser.add_argument("--server", help="by default, the model runs in this process, with any LOOKALIKE_* settings")
    for name, default in defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default)
    return parser.parse_args()


def print_row(name: str, cells: Sequence[str | float] | np.ndarray, *, header: bool = False) -> None:
    print("|", " | ".join([name, *(x if isinstance(x, str) else f"{x:.1f}" for x in cells)]), "|", flush=True)
    if header:
        print("|---|" + "--:|" * len(cells))
