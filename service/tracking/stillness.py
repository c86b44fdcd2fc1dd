"""Which frames need no detector, since nothing has moved."""

import numpy as np
from PIL import Image

CELLS, LEAST_CELL_PIXELS = 480, 4
"""A frame is averaged into about so many cells along its longer side, which takes out most of a sensor's noise."""
ENOUGH_PIXELS = 1920 * 1080
"""A larger frame may be decoded at this size, and loses no cells."""
CHANGE, CHANGE_SHARE = 10, 1 / 16
"""Something has moved if any cell's colour has changed by so many levels, or by this share of a dim frame's range."""
REFRESH_S = 5.0
"""The detector looks at least this often, so that a change of the prompt set shows."""


class Stillness:
    def __init__(self) -> None:
        self._cells: np.ndarray | None = None
        self._time_s = 0.0

    def is_still(self, image: Image.Image, time_s: float) -> bool:
        """Since the last frame that was not, so that a slow creep adds up."""
        cells = np.asarray(image.reduce(max(LEAST_CELL_PIXELS, max(image.size) // CELLS)), np.int16)
        if self._cells is not None and self._cells.shape == cells.shape and 0 <= time_s - self._time_s < REFRESH_S:
            allowed = min(CHANGE, CHANGE_SHARE * int(np.ptp(cells)))
            if abs(cells - self._cells).max() <= allowed:
                return True
        self._cells, self._time_s = cells, time_s
        return False
