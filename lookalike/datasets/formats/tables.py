"""CSV: a row for each box, or for each image."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from lookalike.datasets.predictions import Entry, Files, Moment, Predictions
from lookalike.service.schema.messages import Detection

MAIN_FILE = "detections.csv"
COUNTS_FILE = "counts.csv"
REVIEW_FILE = "review.csv"
CORNERS = "x1", "y1", "x2", "y2"


def files(predictions: Predictions) -> Files:
    scale = predictions.scale if predictions.has_masks else None
    yield MAIN_FILE, box_table(predictions.entries(), has_videos=predictions.has_videos, scale=scale)
    if predictions.has_interactions:
        yield "interactions.csv", _interaction_table(predictions)


def box_table(entries: Iterable[Entry], *, has_videos: bool = False, scale: float | None = None) -> Iterator[str]:
    """An image with no detection gets one row with no box. With a `scale`, each mask is measured."""
    headings = ["label", "score", *CORNERS, *(["area", "length", "object_width"] if scale else [])]
    yield csv_row(["file", "width", "height", *headings, *Moment._fields * has_videos])
    for entry in entries:
        boxes = [[x.label, round(x.score, 4), *x.box, *_measures(x, scale)] for x in entry.result.detections]
        for box in boxes or [[""] * len(headings)]:
            yield csv_row([entry.source, entry.result.width, entry.result.height, *box, *_when(entry, has_videos)])


def _measures(detection: Detection, scale: float | None) -> list[float | str]:
    """The length and the width are the sides of the smallest turned box. An empty mask has no measures."""
    if not (scale and detection.area and (corners := detection.rotated_box)):
        return [""] * 3 if scale else []
    sides = sorted((math.dist(corners[1], corners[0]), math.dist(corners[1], corners[2])), reverse=True)
    return [float(f"{value:.6g}") for value in (detection.area * scale**2, *(side * scale for side in sides))]


def count_table(
    classes: Sequence[str], entries: Iterable[Entry], errors: Mapping[str, str], *, has_videos: bool = False
) -> Iterator[str]:
    """A file that failed has no counts, not counts of 0."""
    headings, moment = [f"count of {name}" for name in classes], Moment._fields * has_videos
    yield csv_row(["file", *headings, "truncated", "warnings", "error", "image", *moment])
    for source, error in sorted(errors.items()):
        yield csv_row([source, *[""] * (len(classes) + 2), error, *[""] * (1 + len(moment))])
    for entry in entries:
        result = entry.result
        counts = [result.counts.get(label, "") for label in classes]
        notes = str(result.truncated).lower(), "; ".join(result.warnings), ""
        yield csv_row([entry.source, *counts, *notes, entry.name, *_when(entry, has_videos)])


def review_table(predictions: Predictions) -> Iterator[str]:
    yield csv_row(["rank", "file", "image", "doubt", "boxes"])
    for rank, entry in enumerate((each for each in predictions.by_doubt() if each.name not in predictions.reviewed), 1):
        doubt = round(predictions.doubts[entry.name], 3)
        yield csv_row([rank, entry.source, entry.name, doubt, len(entry.result.detections)])


def _interaction_table(predictions: Predictions) -> Iterator[str]:
    corners = [f"{whose}_{corner}" for whose in ("person", "object") for corner in CORNERS]
    yield csv_row(["file", "verb", "object", "absent", "score", *corners, *Moment._fields * predictions.has_videos])
    for entry in predictions.entries():
        for each in entry.interactions:
            what = each.verb, each.object or "", str(each.absent).lower(), round(each.score, 4)
            boxes = *each.person_box, *(each.object_box or ("",) * 4)
            yield csv_row([entry.source, *what, *boxes, *_when(entry, predictions.has_videos)])


def _when(entry: Entry, has_videos: bool) -> Sequence[object]:
    return entry.moment or [""] * len(Moment._fields) * has_videos


def csv_row(cells: Iterable[object]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
        for cell in cells
    )
    return line.getvalue()
