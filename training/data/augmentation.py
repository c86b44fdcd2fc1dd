"""Random views of a labelled image, at the one size that its batch has."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance

from lookalike.datasets.labels import LabelledImage
from lookalike.training.config import Augmentation

SMALLEST_VISIBLE_SHARE = 0.25
CROP_ATTEMPTS = 10
MOST_STRETCH = 1.35
"""A view keeps the image's proportions to within this factor."""
WHOLE = np.array([0.0, 0.0, 1.0, 1.0])


class View(NamedTuple):
    rgb_HW3: np.ndarray
    boxes_M4: np.ndarray
    """Normalised (cx, cy, w, h)."""
    labels: list[str]


def plain_view(image: LabelledImage, size_wh: tuple[int, int]) -> View:
    return view_through(image, size_wh, WHOLE)


def random_view(image: LabelledImage, size_wh: tuple[int, int], config: Augmentation, rng: np.random.Generator) -> View:
    """At least one of the image's boxes stays in view."""
    turned = rng.random() < config.turn
    size_wh = size_wh[::-1] if turned else size_wh
    window = _window(image, _extent(image, size_wh, config, rng), rng)
    return varied(view_through(image, size_wh, window), turned, config, rng)


def varied(view: View, turned: bool, config: Augmentation, rng: np.random.Generator) -> View:
    rgb_HW3, boxes_M4, labels = view
    if turned:
        rgb_HW3, boxes_M4 = rgb_HW3.transpose(1, 0, 2), boxes_M4[:, [1, 0, 3, 2]]
    if rng.random() < config.flip:
        rgb_HW3, boxes_M4[:, 0] = rgb_HW3[:, ::-1], 1 - boxes_M4[:, 0]
    factor = 1 + rng.uniform(-config.brightness, config.brightness)
    return View(np.array(ImageEnhance.Brightness(Image.fromarray(rgb_HW3)).enhance(factor)), boxes_M4, labels)


def _extent(
    image: LabelledImage, size_wh: tuple[int, int], config: Augmentation, rng: np.random.Generator
) -> np.ndarray:
    """The width and height of a view, as fractions of the image."""
    wider = (image.width / image.height) / (size_wh[0] / size_wh[1])
    stretch, zoom = np.clip(wider, 1 / MOST_STRETCH, MOST_STRETCH), 1.0
    if rng.random() < config.crop:
        stretch, zoom = MOST_STRETCH ** rng.triangular(-1, 0, 1), rng.uniform(config.smallest_crop, 1)
    extent = zoom * np.minimum([stretch / wider, wider / stretch], 1)
    if image.labels:
        sides_M2 = (image.unit_boxes_M4[:, 2:] - image.unit_boxes_M4[:, :2]) / extent * size_wh
        if (pixels := np.median(sides_M2.prod(1)) ** 0.5) < config.least_object_pixels:
            extent *= pixels / (config.least_object_pixels * rng.uniform(1, 2))
    return extent


def _window(image: LabelledImage, extent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    for attempt in range(CROP_ATTEMPTS):
        corner = rng.uniform(0, 1 - extent)
        if attempt:  # chance missed every box, so aim at one
            centre = rng.choice(image.unit_boxes_M4).reshape(2, 2).mean(0)
            corner = (centre - extent * rng.uniform(0.2, 0.8, 2)).clip(0, 1 - extent)
        window = np.concatenate([corner, corner + extent]).clip(0, 1)
        if not image.labels or len(boxes_in(image, window)[1]):
            return window
    return WHOLE


def boxes_in(image: LabelledImage, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The boxes that a window shows enough of, as (cx, cy, w, h) of the window, and their indices."""
    corners_M22 = (image.unit_boxes_M4.reshape(-1, 2, 2) - window[:2]) / (window[2:] - window[:2])
    low, high = corners_M22.clip(0, 1).transpose(1, 0, 2)
    whole_area = (corners_M22[:, 1] - corners_M22[:, 0]).prod(1)
    kept = np.flatnonzero((high - low).prod(1) > SMALLEST_VISIBLE_SHARE * whole_area)
    return np.concatenate([(low + high) / 2, high - low], 1)[kept].astype(np.float32), kept


def view_through(image: LabelledImage, size_wh: tuple[int, int], window: np.ndarray) -> View:
    pixels = image.pixels()
    left, top, right, bottom = window * (pixels.size * 2)
    resized = pixels.resize(size_wh, Image.Resampling.BILINEAR, (left, top, right, bottom))
    boxes_M4, kept = boxes_in(image, window)
    return View(np.array(resized), boxes_M4, [image.labels[index] for index in kept])
