"""CSV: a row for each box, or for each image."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from lookalike.datasets.predictions import Entry, Files, Predictions

MAIN_FILE = "detections.csv"
COUNTS_FILE = "counts.csv"


def files(predictions: Predictions) -> Files:
    yield MAIN_FILE, box_table(predictions.entries())


def box_table(entries: Iterable[Entry]) -> Iterator[str]:
    """An image with no detection gets one row with no box."""
    yield _row(["file", "width", "height", "label", "score", "x1", "y1", "x2", "y2"])
    for source, _, result in entries:
        boxes = [[each.label, round(each.score, 4), *each.box] for each in result.detections]
        for box in boxes or [[""] * 6]:
            yield _row([source, result.width, result.height, *box])


def count_table(classes: Sequence[str], entries: Iterable[Entry], errors: Mapping[str, str]) -> Iterator[str]:
    """A file that failed has no counts, not counts of 0."""
    yield _row(["file", *(f"count of {name}" for name in classes), "truncated", "warnings", "error", "image"])
    for source, error in sorted(errors.items()):
        yield _row([source, *[""] * (len(classes) + 2), error, ""])
    for source, name, result in entries:
        counts = [result.counts.get(label, "") for label in classes]
        yield _row([source, *counts, str(result.truncated).lower(), "; ".join(result.warnings), "", name])


def _row(cells: Iterable[object]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
        for cell in cells
    )
    return line.getvalue()
