"""A frame with its tracks, lines, zones and totals drawn on it."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from lookalike.client.drawing import MAX_LEGEND_LINES, MAX_SCORES, Canvas, class_colour
from lookalike.service.schema.doings import label_of
from lookalike.service.tracking.messages import Totals, Tracked, TrackOptions

WHITE, GREY, YELLOW = (255, 255, 255), (170, 170, 170), (255, 220, 0)


def draw_tracks(
    jpeg: bytes, size: tuple[int, int], options: TrackOptions, scale_4: np.ndarray, tracked: Tracked
) -> Image.Image:
    canvas = Canvas(jpeg, *size)
    outlines = {
        place.name: [(x, y) for x, y in np.multiply(place.points, scale_4[:2]).tolist()]
        for place in (*options.lines, *options.zones)
    }
    for points in outlines.values():
        canvas.pen.line([*points, points[0]], YELLOW, canvas.stroke)
    for line in options.lines:
        start_2, end_2 = np.array(outlines[line.name])
        middle_2, along_2 = (start_2 + end_2) / 2, (end_2 - start_2) / np.hypot(*(end_2 - start_2))
        arrow_32 = middle_2 + canvas.line_height * np.array([along_2 / 2, along_2[::-1] * (1, -1), -along_2 / 2])
        canvas.pen.polygon(arrow_32.ravel().tolist(), YELLOW)
    for each in reversed(tracked.detections):
        canvas.box(each.box, class_colour(each.track_id) if each.track_id else GREY)
    for text in list(describe_totals(tracked.totals))[:MAX_LEGEND_LINES]:
        canvas.caption(0, 0, text, WHITE)
    for name, points in outlines.items():
        canvas.caption(*points[0], name, YELLOW)

    captions = [(each.box, each.track_id, f"{each.type} {each.name}") for each in tracked.events]
    captions += [(each.person_box, each.track_id or 0, label_of(each)) for each in tracked.interactions]
    has_labels = len(tracked.totals.seen) > 1 and not tracked.interactions
    captions += [(each.box, each.track_id or 0, each.label * has_labels) for each in tracked.detections]
    for box, track_id, text in [each for each in captions if each[1]][:MAX_SCORES]:
        canvas.caption(box[0], box[1] - canvas.line_height, f"{track_id} {text}".strip(), class_colour(track_id))
    return canvas.image


def describe_totals(totals: Totals) -> Iterator[str]:
    for label, seen in totals.seen.items():
        yield f"{label}: {seen} seen"
        for name, by_label in (totals.lines | totals.zones).items() if seen else []:
            yield f"{label} at {name}: " + ", ".join(f"{count} {what}" for what, count in by_label[label].items())
