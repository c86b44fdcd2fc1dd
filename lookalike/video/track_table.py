"""CSV: a row for each track as it ends, and then a row of totals for each label."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from lookalike.datasets.formats.tables import csv_row
from lookalike.service.tracking.messages import TrackSummary
from lookalike.service.tracking.scene import Scene
from lookalike.service.tracking.totals import LINE_COUNTS, ZONE_COUNTS


class TrackTable:
    def __init__(self, path: Path, scene: Scene) -> None:
        """The file is left alone until the first frame."""
        self._path, self._scene = path, scene
        self._columns = [(line.name, what) for line in scene.options.lines for what in LINE_COUNTS]
        self._columns += [(zone.name, what) for zone in scene.options.zones for what in (*ZONE_COUNTS, "seconds")]
        self._file: TextIO | None = None
        self._totals: dict[str, np.ndarray] = {}

    def add(self, tracks: Iterable[TrackSummary]) -> None:
        if not self._file:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("w", encoding="utf-8", newline="")
            self._file.write(
                csv_row(["track_id", "label", "first_s", "last_s", "tracks", *map(" ".join, self._columns)])
            )
        for each in tracks:
            values = [1, *(each.counts[name].get(what, each.seconds.get(name)) for name, what in self._columns)]
            self._totals[each.label] = self._totals.get(each.label, 0) + np.array(values, object)
            self._file.write(csv_row([each.track_id, each.label, each.first_s, each.last_s, *values]))
        self._file.flush()

    def close(self) -> None:
        if self._file:
            with self._file:
                self.add(self._scene.unfinished())
                for label, values in sorted(self._totals.items()):
                    self._file.write(csv_row(["total", label, "", "", *(round(value, 3) for value in values)]))
