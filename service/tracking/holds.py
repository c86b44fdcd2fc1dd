"""Whether a person has been doing something for long enough to report it, and whether they have stopped."""

from dataclasses import dataclass

import numpy as np

RELEASE_S = 2.0
"""What has held ends once it has been missed for this long, or for `hold_s` if that is longer."""


@dataclass(slots=True)
class Hold:
    first_box_4: np.ndarray
    first_s: float
    has_held: bool = False
    _last_s: float | None = None
    _was_doing: bool = True
    _credit_s: float = 0

    def update(self, time_s: float, is_doing: bool, hold_s: float) -> bool:
        """For each frame that shows the person. Returns whether it goes on.

        The time between two frames counts for it if both show it, and against it if neither does.
        """
        step_s = 0 if self._last_s is None else time_s - self._last_s
        self._credit_s += step_s * (is_doing + self._was_doing - 1)
        goes_on = is_doing or self._was_doing or self._credit_s > 0
        self._last_s, self._was_doing, most_s = time_s, is_doing, max(hold_s, RELEASE_S)
        if is_doing and not self.has_held and self._credit_s >= hold_s - 1e-6:
            self.has_held, self._credit_s = True, most_s
        self._credit_s = min(self._credit_s, most_s)
        return goes_on
