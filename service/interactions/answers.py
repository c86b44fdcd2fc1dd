"""One result, before it is put in pixels."""

from typing import NamedTuple

import numpy as np

from lookalike.service.detection.geometry import to_pixels
from lookalike.service.detection.images import EncodedImage
from lookalike.service.schema.messages import Interaction

Spelt = tuple[str, str | None]
"""A verb and an object, as the caller gave them."""


class Answer(NamedTuple):
    score: float
    spelt: Spelt
    boxes_N4: np.ndarray
    """The person's, and then the object's if there is one."""
    absent: bool = False

    @property
    def rank(self) -> tuple[float, str, str]:
        return -self.score, self.spelt[0], self.spelt[1] or ""

    def in_pixels(self, image: EncodedImage) -> Interaction:
        (verb, thing), (person_box, *others) = self.spelt, to_pixels(self.boxes_N4, image.width, image.height)
        boxes = {"person_box": person_box, "object_box": others[0] if others else None}
        return Interaction(verb=verb, object=thing, score=self.score, absent=self.absent, **boxes)
