"""From logits to a reply's fields. Only the pixels in a box's reach are ever held, never a mask of the whole image."""

import contourpy
import numpy as np
import shapely
from faster_coco_eval.core import mask as coco_mask
from PIL import Image

from lookalike.service.schema.messages import Rle, Segment
from lookalike.service.segmentation.decoding import Logits

TRACED_PIXELS = 1024
"""A longer reach is outlined at this length, which is still finer than its logits."""
LEVELS_PER_LOGIT, EDGE_LEVEL = 32, 128
SPECK_SHARE = 0.02
"""A piece that is so much smaller than the largest is dropped, since it would stretch the turned box."""
TOLERANCE_PIXELS, TOLERANCE_SHARE = 0.5, 0.02
"""How far a polygon may stray: the lesser of so many traced pixels, and this share of its size."""


def to_segment(logits: Logits, box_4: np.ndarray, reach_4: np.ndarray, size_2: np.ndarray) -> Segment:
    """All in pixels of the image, the logits' window too."""
    sides_2 = reach_4[2:] - reach_4[:2]
    traced_2 = np.minimum(sides_2, TRACED_PIXELS)
    levels_HW = _levels(logits, reach_4, traced_2)
    pieces = _outline_and_clean(levels_HW)
    mask_HW = np.asarray(Image.fromarray(levels_HW).resize(sides_2.tolist(), Image.Resampling.BILINEAR)) >= EDGE_LEVEL

    def placed(points_N2: np.ndarray) -> np.ndarray:
        return points_N2 * sides_2 / traced_2 + reach_4[:2]

    tolerances = np.minimum(TOLERANCE_PIXELS, TOLERANCE_SHARE * np.sqrt(shapely.area(pieces)))
    outlines = shapely.transform(shapely.simplify(pieces, tolerances), placed)
    turned = shapely.oriented_envelope(shapely.transform(shapely.multipolygons(pieces), placed))
    return Segment(
        mask=to_rle(mask_HW, reach_4[:2], size_2),
        area=int(np.count_nonzero(mask_HW)),
        polygons=[_corners(outline) for outline in outlines],
        rotated_box=_corners(turned if len(pieces) else shapely.box(*box_4)),
    )


def to_rle(mask_HW: np.ndarray, corner_2: np.ndarray, size_2: np.ndarray) -> Rle:
    """Of an image that is empty but for `mask_HW` at `corner_2`."""
    (left, top), (width, height) = corner_2.tolist(), size_2.tolist()
    changed_HW = np.diff(mask_HW, axis=0, prepend=False, append=False)
    rows, columns = np.divmod(np.flatnonzero(changed_HW), mask_HW.shape[1])
    # A run that goes on into the next column ends and starts at one place.
    places, repeats = np.unique((columns + left) * height + rows + top, return_counts=True)
    runs = np.diff(places[(repeats == 1) & (places < width * height)], prepend=0, append=width * height)
    packed = coco_mask.frPyObjects({"size": [height, width], "counts": runs.tolist()}, height, width)
    return Rle(size=[height, width], counts=packed["counts"])


def _levels(logits: Logits, reach_4: np.ndarray, size_2: np.ndarray) -> np.ndarray:
    """The logits over the reach, as bytes."""
    (start_2, end_2), shape_2 = logits.window_4.reshape(2, 2), logits.values_HW.shape[::-1]
    part_22 = ((reach_4.reshape(2, 2) - start_2) / (end_2 - start_2)).clip(0, 1) * shape_2
    resized = Image.fromarray(logits.values_HW).resize(size_2.tolist(), Image.Resampling.BILINEAR, tuple(part_22.flat))
    return (np.asarray(resized) * LEVELS_PER_LOGIT + EDGE_LEVEL).clip(0, 255).astype(np.uint8)


def _outline_and_clean(levels_HW: np.ndarray) -> np.ndarray:
    """The outer polygon of each piece, largest first. Specks are erased from `levels_HW`."""
    contours = contourpy.contour_generator(z=np.pad(levels_HW, 1), fill_type="OuterOffset")
    rings = zip(*contours.filled(EDGE_LEVEL - 0.5, 256), strict=True)
    pieces = np.array([shapely.Polygon(points_N2[: ends[1]] - 0.5) for points_N2, ends in rings], object)
    areas = shapely.area(pieces)
    is_speck = areas < SPECK_SHARE * areas.max(initial=0)
    for speck in pieces[is_speck]:
        x1, y1, x2, y2 = map(round, speck.bounds)
        rows, columns = np.ogrid[y1:y2, x1:x2]
        levels_HW[y1:y2, x1:x2][shapely.contains_xy(speck, columns + 0.5, rows + 0.5)] = 0
    return pieces[~is_speck][np.argsort(-areas[~is_speck])]


def _corners(polygon: shapely.Polygon) -> list[list[float]]:
    """Clockwise, since y points down."""
    return shapely.get_coordinates(shapely.orient_polygons(polygon))[:-1].round(2).tolist()
