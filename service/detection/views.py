"""Other views of an image, for objects that the network sees badly as they are: the long and thin, and close-ups."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from lookalike.service.detection.classes import Target
from lookalike.service.detection.config import Viewing
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.marks import THIS_IMAGE
from lookalike.service.detection.prompts import Prompts, at_zoom, embed_at_zoom, embed_boxes
from lookalike.service.detection.tiles import Zoom

CANVAS_PIXELS = 224
"""On which a close-up is shown small."""


def view_for(detector: Detector, image: EncodedImage, targets: Sequence[Target]) -> tuple[EncodedImage, list[Target]]:
    """The image, stretched if all these classes are long and thin in one direction, and the classes as seen in it."""
    examples = [target.drawn or target.stored for target in targets]
    stretches = [_stretch(detector.config.viewing, image, each.usual_sides_2) if each else 1 for each in examples]
    if (stretch := _shared(stretches)) == 1:
        return image, list(targets)
    view = detector.images.stretched(image, stretch)
    targets = [each._replace(assumed_sides_2=each.stored and each.stored.usual_sides_2) for each in targets]
    return view, [at_zoom(detector, view, Zoom(), target) for target in targets]


def turned_view(detector: Detector, image: EncodedImage, targets: Sequence[Target]) -> EncodedImage | None:
    """For long, thin classes that are known from other images alone, and that may lie the other way in this one."""
    rules, examples = detector.config.viewing, [None if each.drawn else each.stored for each in targets]
    along, across = (
        _shared([_stretch(rules, image, each.usual_sides_2[order]) if each else 1 for each in examples])
        for order in ([0, 1], [1, 0])
    )
    return None if along == across == 1 else detector.images.transposed(image, 1 / across)


def transposed(boxes_N4: np.ndarray) -> np.ndarray:
    return boxes_N4[..., [1, 0, 3, 2]]


def with_transposed_corrections(prompts: Prompts) -> Prompts:
    """Those on this image, for its turned view."""
    marks = prompts.corrections
    boxes_N4 = np.where((marks.images_N == THIS_IMAGE)[:, None], transposed(marks.boxes_N4), marks.boxes_N4)
    return prompts._replace(corrections=marks._replace(embeddings=marks.embeddings._replace(boxes_N4=boxes_N4)))


def for_other_images(detector: Detector, image: EncodedImage, examples: Embeddings) -> Embeddings:
    """A copy of examples that are to be stored, as their objects will be met elsewhere."""
    rules, examples = detector.config.viewing, examples.select(np.arange(examples.size))
    sides_N2 = examples.boxes_N4[:, 2:] - examples.boxes_N4[:, :2]
    stretch_N = np.array([_stretch(rules, image, sides_2) for sides_2 in sides_N2])
    for stretch in np.unique(stretch_N[stretch_N != 1]):
        rows = np.flatnonzero(stretch_N == stretch)
        seen = embed_at_zoom(detector, detector.images.stretched(image, stretch), Zoom(), examples.select(rows))
        examples.semantic_ND[rows], examples.appearance_NA[rows] = seen.semantic_ND, seen.appearance_NA
        examples.traits_NR[rows] = seen.traits_NR
    largest = np.lexsort([*examples.boxes_N4.T, -sides_N2.prod(1)])[: rules.max_close_ups]
    for row in largest[sides_N2[largest].prod(1) >= rules.close_up_area]:
        far = _from_afar(detector, image, examples.boxes_N4[row])
        for near_NV, far_1V in ((examples.semantic_ND, far.semantic_ND), (examples.appearance_NA, far.appearance_NA)):
            near_NV[row] += rules.far_share * (far_1V[0] - near_NV[row])
    return examples


def _stretch(rules: Viewing, image: EncodedImage, sides_2: np.ndarray) -> float:
    """By how much to widen the image against its height, as a power of two."""
    width, height = np.maximum(sides_2 * image.pyramid.base_wh, 1)
    if min(width, height) >= image.pyramid.tiling.tiny_pixels:
        return 1
    doublings = np.clip(round(math.log2(max(width / height, height / width) / rules.good_aspect)), 0, rules.doublings)
    return 2.0 ** (doublings if height > width else -doublings)


def _shared(stretches: Sequence[float]) -> float:
    """The mildest, if all go one way."""
    return 1 if min(stretches) <= 1 <= max(stretches) else min(stretches, key=lambda each: abs(math.log(each)))


def _from_afar(detector: Detector, image: EncodedImage, box_4: np.ndarray) -> Embeddings:
    """The image shrinks until the object is small, and its edge pixels fill the rest of the canvas."""
    step, file_wh = detector.network.size_step, np.array(image.pyramid.file_wh)
    side = step * math.ceil(CANVAS_PIXELS / step)
    scale = detector.config.viewing.far_pixels / math.sqrt(((box_4[2:] - box_4[:2]) * file_wh).prod())
    size_wh = (scale * file_wh).round().clip(1, side).astype(int)
    left, top = before_wh = (side - size_wh) // 2
    right, bottom = side - size_wh - before_wh
    small_HW3 = np.asarray(detector.images.pixels(image, tuple(size_wh.tolist())))
    canvas = Image.fromarray(np.pad(small_HW3, ((top, bottom), (left, right), (0, 0)), "edge"))
    far_4 = (box_4 * np.tile(size_wh, 2) + np.tile(before_wh, 2)) / side
    return embed_boxes(detector, detector.images.encode_pixels(canvas), far_4[None].astype(np.float32))
