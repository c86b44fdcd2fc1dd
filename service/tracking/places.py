"""One track's dealings with lines and zones. A box's jitter reports nothing, since each change needs a clear margin."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lookalike.service.tracking.messages import Line, TrackOptions, Zone

MARGIN = 0.2
"""How far past a line, or out of a zone, a box must be, as a share of its own extent that way."""

type Spot = tuple[float, float]
type Happening = dict[str, Any]
"""The fields of an `Event` that do not name its track."""


@dataclass(slots=True)
class _Stay:
    since_s: float
    has_dwelt: bool = False


class Journey:
    def __init__(self, options: TrackOptions, box_4: np.ndarray) -> None:
        self.counts = Counter[tuple[str, str]]()
        """By a place's name, and a direction or a type of event."""
        self.seconds = {zone.name: 0.0 for zone in options.zones}
        self.stays: dict[str, _Stay] = {}
        self._options = options
        self._spot = self._anchor(box_4)
        self._sides = {line.name: _offset(line, self._spot) > 0 for line in options.lines}
        self._went_through = dict.fromkeys(self._sides, False)
        """Whether it last changed sides between the line's ends, and not round them."""

    def move(self, box_4: np.ndarray, time_s: float) -> Iterator[Happening]:
        before, self._spot = self._spot, self._anchor(box_4)
        width, height = (box_4[2:] - box_4[:2]).tolist()
        for line in self._options.lines:
            yield from self._cross(line, before, width, height)
        for zone in self._options.zones:
            yield from self._visit(zone, time_s, width, height)

    def end(self, time_s: float) -> list[Happening]:
        return [self._leave(name, time_s) for name in list(self.stays)]

    def _cross(self, line: Line, before: Spot, width: float, height: float) -> Iterator[Happening]:
        (x1, y1), (x2, y2) = line.points
        was, now = _offset(line, before), _offset(line, self._spot)
        if (was > 0) != (now > 0):
            x, y = (old + (new - old) * was / (was - now) for old, new in zip(before, self._spot, strict=True))
            along = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2)
            self._went_through[line.name] = 0 <= along <= 1
        if (now > 0) != self._sides[line.name] and abs(now) > MARGIN * np.hypot(width * (y2 - y1), height * (x2 - x1)):
            self._sides[line.name] = now > 0
            if self._went_through[line.name]:
                direction = "in" if now > 0 else "out"
                self.counts[line.name, direction] += 1
                yield {"type": "crossed", "name": line.name, "direction": direction}

    def _visit(self, zone: Zone, time_s: float, width: float, height: float) -> Iterator[Happening]:
        is_inside, stay = _contains(zone, self._spot), self.stays.get(zone.name)
        if stay is None and is_inside:
            stay = self.stays[zone.name] = _Stay(time_s)
            yield self._counted("entered", zone.name)
        if stay is None:
            return
        if not is_inside and _distance(zone, self._spot, width, height) > MARGIN:
            yield self._leave(zone.name, time_s)
        elif not stay.has_dwelt and time_s - stay.since_s >= self._options.dwell_s:
            stay.has_dwelt = True
            yield self._counted("dwelt", zone.name, time_s - stay.since_s)

    def _leave(self, name: str, time_s: float) -> Happening:
        duration_s = time_s - self.stays.pop(name).since_s
        self.seconds[name] += duration_s
        return self._counted("left", name, duration_s)

    def _counted(self, kind: str, name: str, duration_s: float | None = None) -> Happening:
        self.counts[name, kind] += 1
        return {"type": kind, "name": name, "duration_s": duration_s}

    def _anchor(self, box_4: np.ndarray) -> Spot:
        x1, y1, x2, y2 = box_4.tolist()
        return (x1 + x2) / 2, y2 if self._options.anchor == "bottom" else (y1 + y2) / 2


def _offset(line: Line, spot: Spot) -> float:
    """The distance to the `in` side, times the line's length."""
    (x1, y1), (x2, y2) = line.points
    return (spot[0] - x1) * (y2 - y1) - (spot[1] - y1) * (x2 - x1)


def _contains(zone: Zone, spot: Spot) -> bool:
    """By the even-odd rule."""
    (x, y), edges = spot, zip(zone.points, [*zone.points[1:], zone.points[0]], strict=True)
    hits = [(y1 > y) != (y2 > y) and x < x1 + (x2 - x1) * (y - y1) / (y2 - y1) for (x1, y1), (x2, y2) in edges]
    return sum(hits) % 2 == 1


def _distance(zone: Zone, spot: Spot, width: float, height: float) -> float:
    """To the nearest edge, in widths and heights."""
    corners_K2 = (np.array(zone.points) - spot) / (max(width, 1), max(height, 1))
    edges_K2 = np.roll(corners_K2, -1, 0) - corners_K2
    along_K = (-(corners_K2 * edges_K2).sum(1) / (edges_K2**2).sum(1).clip(1e-12)).clip(0, 1)
    return float(np.linalg.norm(corners_K2 + along_K[:, None] * edges_K2, axis=1).min())
