"""Close-ups of a set whose objects are too small or too many to train on whole images."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from lookalike.datasets.labels import LabelledImage
from lookalike.training.data.augmentation import view_through
from lookalike.training.derived.coco_writer import Scene

SIDE = 448
OBJECT_SIDE_RANGE = (16, 48)
"""In a close-up, the median object is about this many pixels wide."""


def close_ups(images: Sequence[LabelledImage], count: int, rng: np.random.Generator) -> Iterator[Scene]:
    images = [image for image in images if image.labels]
    for index in np.resize(rng.permutation(len(images)), count):
        image = images[index]
        size_wh = np.array([image.width, image.height])
        typical = np.median(np.sqrt((image.boxes_M4[:, 2:] - image.boxes_M4[:, :2]).prod(1)))
        extent = np.minimum(SIDE * typical / rng.uniform(*OBJECT_SIDE_RANGE) / size_wh, 1)
        centre = rng.choice(image.unit_boxes_M4).reshape(2, 2).mean(0)
        corner = (centre - extent * rng.uniform(0.2, 0.8, 2)).clip(0, 1 - extent)
        window = np.concatenate([corner, corner + extent]).clip(0, 1)
        rgb_HW3, boxes_M4, labels = view_through(image, (SIDE, SIDE), window)
        corners_M4 = np.concatenate([boxes_M4[:, :2] - boxes_M4[:, 2:] / 2, boxes_M4[:, :2] + boxes_M4[:, 2:] / 2], 1)
        yield Scene(Image.fromarray(rgb_HW3), (corners_M4 * SIDE).tolist(), labels)
