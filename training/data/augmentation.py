"""Random views of a labelled image, at the one size that its batch has."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance

from lookalike.datasets.labels import LabelledImage
from lookalike.training.config import Augmentation

SMALLEST_VISIBLE_SHARE = 0.25
CROP_ATTEMPTS = 10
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
    window = _crop_window(image, config, rng) if rng.random() < config.crop else WHOLE
    rgb_HW3, boxes_M4, labels = view_through(image, size_wh, window)
    if rng.random() < config.flip:
        rgb_HW3, boxes_M4[:, 0] = rgb_HW3[:, ::-1], 1 - boxes_M4[:, 0]
    factor = 1 + rng.uniform(-config.brightness, config.brightness)
    return View(np.array(ImageEnhance.Brightness(Image.fromarray(rgb_HW3)).enhance(factor)), boxes_M4, labels)


def _crop_window(image: LabelledImage, config: Augmentation, rng: np.random.Generator) -> np.ndarray:
    for _ in range(CROP_ATTEMPTS):
        size = rng.uniform(config.smallest_crop, 1, 2)
        corner = rng.uniform(0, 1 - size)
        window = np.concatenate([corner, corner + size])
        if len(_boxes_in(image, window)[1]):
            return window
    return WHOLE


def _boxes_in(image: LabelledImage, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
    boxes_M4, kept = _boxes_in(image, window)
    return View(np.array(resized), boxes_M4, [image.labels[index] for index in kept])
