"""Windows on an image with tiny objects, enlarged as the service enlarges its tiles."""

import math

import numpy as np

from lookalike.datasets.labels import LabelledImage
from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.detr_vip.input_size import input_size_wh
from lookalike.models.overlap import areas
from lookalike.service.detection.config import Tiling
from lookalike.service.detection.tiles import STEP, Pyramid
from lookalike.training.config import Augmentation
from lookalike.training.data.augmentation import View, boxes_in, varied, view_through

WIDER_SHARE = 0.4
"""These windows are enlarged less, since the service starts from the whole image and may stop sooner."""
ANYWHERE_SHARE = 0.25
JITTER = 1.2


def class_pixels(image: LabelledImage, network: DetrVipConfig) -> list[float]:
    """The mean side of each class's median object, as the service sees the whole image."""
    areas_M = areas(image.unit_boxes_M4) * math.prod(input_size_wh(image.width, image.height, network))
    labels_M = np.array(image.labels)
    return [math.sqrt(np.median(areas_M[labels_M == name])) for name in image.classes]


def enlargement(image: LabelledImage, network: DetrVipConfig) -> float:
    """By which the service would show the image's smallest class, if there were few of its objects."""
    if not image.labels:
        return 1
    seen_wh = input_size_wh(image.width, image.height, network)
    pyramid = Pyramid((image.width, image.height), seen_wh, network.size_step, Tiling())
    return STEP ** pyramid.enlarged_for(min(class_pixels(image, network)) / np.array(seen_wh)).level


def window_view(
    image: LabelledImage,
    size_wh: tuple[int, int],
    zoom: float,
    config: Augmentation,
    network: DetrVipConfig,
    rng: np.random.Generator,
    *,
    needs_box: bool,
) -> View:
    """Most windows are aimed at an object, of any class alike. The rest fall anywhere, to show the background."""
    turned = rng.random() < config.turn
    size_wh = size_wh[::-1] if turned else size_wh
    zoom **= rng.random() if rng.random() < WIDER_SHARE else 1
    zoom_2 = zoom * JITTER ** (rng.uniform(-1, 1) + rng.uniform(-0.5, 0.5, 2))
    extent = size_wh / zoom_2 / input_size_wh(image.width, image.height, network)
    extent /= max(extent.max(), 1)

    anywhere, corner = rng.random() < ANYWHERE_SHARE, rng.uniform(0, 1 - extent)
    window = np.concatenate([corner, corner + extent])
    if image.labels and (not anywhere or (needs_box and not len(boxes_in(image, window)[1]))):
        of_class_M4 = image.unit_boxes_M4[np.array(image.labels) == image.classes[rng.integers(len(image.classes))]]
        low, high = rng.choice(of_class_M4).reshape(2, 2)
        # An object that is larger than the window is seen from further off.
        extent = np.minimum(extent * max(((high - low) / extent).max(), 1), 1)
        corner = (low - rng.random(2) * (extent - high + low)).clip(0, 1 - extent)
        window = np.concatenate([corner, corner + extent])
    return varied(view_through(image, size_wh, window.clip(0, 1)), turned, config, rng)
