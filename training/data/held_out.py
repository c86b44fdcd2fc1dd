"""Setting a few images aside from training, to calibrate on."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from lookalike.datasets.labels import LabelledImage, LabelledSet, shuffle_key

SHARE = 0.2
FEWEST_IMAGES = 4
"""With boxes. A smaller set has none to spare."""


class Parts(NamedTuple):
    trained: LabelledSet
    held_out: LabelledSet
    """May have no images."""
    most_checked: int

    @property
    def checked(self) -> LabelledSet:
        """The images to calibrate on: failing any that were held out, some that were trained on."""
        if self.held_out.images:
            return self.held_out
        return replace(self.trained, images=[each for each in self.trained.images if each.labels][: self.most_checked])


def set_aside(labelled: LabelledSet, most: int) -> Parts:
    """A share of the images with boxes, and of those without. At least half of each class's images are left."""
    shuffled = sorted(labelled.images, key=lambda image: shuffle_key(image.path.name))
    boxed, empty = ([image for image in shuffled if bool(image.labels) == kind] for kind in (True, False))
    holders, taken = Counter(name for image in boxed for name in image.classes), Counter[str]()
    wanted = min(math.ceil(SHARE * len(boxed)), most) if len(boxed) >= FEWEST_IMAGES else 0
    chosen = list[LabelledImage]()
    for image in boxed:
        if len(chosen) < wanted and all(2 * (taken[name] + 1) <= holders[name] for name in image.classes):
            chosen.append(image)
            taken.update(image.classes)
    chosen += empty[: min(len(chosen), len(empty) * len(chosen) // max(len(boxed), 1))]
    rest = [image for image in labelled.images if image not in chosen]
    return Parts(replace(labelled, images=rest), replace(labelled, images=chosen), most)
