"""From a click to the box of the object under it.

Squares of several sizes round the point prompt one pass of the head, and the best box that is centred near the point
wins. If that box is small or doubtful, the same is tried in close-ups.

Suffixes: K squares, Q boxes that hold the point.
"""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from lookalike.models.detr_vip.config import SIZE_WIDTH
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.geometry import to_pixels
from lookalike.service.detection.images import EncodedImage, TileFeatures
from lookalike.service.detection.tiles import Pyramid, Tile
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import Click, Example

SQUARE_SIDES_K = np.array([0.025, 0.05, 0.1, 0.2, 0.4, 0.7])
"""As shares of the tile's side."""
CLOSE_UP_PIXELS = 392
LEVELS_PER_CLOSE_UP, LEAST_CLOSEST_LEVEL = 3, 2
EDGE_SHARE = 0.015
"""A box this near to the edge of a close-up is probably a piece of something larger."""


class Guess(NamedTuple):
    merit: float = 0.0
    box_4: np.ndarray = np.zeros(4)
    """As fractions of the image."""
    is_sure: bool = False


def read_clicks(
    detector: Detector, image: EncodedImage, clicks: Sequence[Click], field: str = ""
) -> tuple[list[Example], list[str]]:
    """An example for each click, which no other click affects, and warnings."""
    points_N2, point_of = np.unique(_points(clicks, image, field), axis=0, return_inverse=True)
    guesses = [Guess()] * len(points_N2)
    closest = max(image.pyramid.native_level, LEAST_CLOSEST_LEVEL)
    for level in (*range(0, closest, LEVELS_PER_CLOSE_UP), closest):
        unsure = [index for index, guess in enumerate(guesses) if not guess.is_sure]
        tiles = {
            index: _tile_round(image.pyramid, level, points_N2[index]) if level else image.whole.tile
            for index in unsure
        }
        with closing(detector.images.tiles(image, list(dict.fromkeys(tiles.values())))) as encoded:
            for features in encoded:
                for index in (index for index, tile in tiles.items() if tile == features.tile):
                    closer = _guess(detector, features, points_N2[index])
                    guesses[index] = max(guesses[index], closer, key=lambda guess: guess.merit)

    examples, warnings = [], []
    for index, click in enumerate(clicks):
        guess = guesses[point_of[index]]
        if not guess.merit:
            raise InvalidRequest(f"no object was found at {click.point}; draw a box", f"{field}clicks[{index}].point")
        (box,) = to_pixels(guess.box_4[None], image.width, image.height)
        examples.append(Example(label=click.label, box=box, negative=click.negative, scope=click.scope))
        if guess.merit < detector.config.clicking.doubtful_score:
            warnings.append(
                f"{field}clicks[{index}]: no clear object is centred at {click.point}, so its box {box} is a guess; "
                "click the object's middle, or draw a box"
            )
    return examples, warnings


def _points(clicks: Sequence[Click], image: EncodedImage, field: str) -> np.ndarray:
    """[N, 2] as fractions of the image."""
    for index, (x, y) in enumerate(click.point for click in clicks):
        name, size = f"{field}clicks[{index}].point", f"{image.width} x {image.height}"
        if not (0 <= x <= image.width and 0 <= y <= image.height):
            raise InvalidRequest(f"{[x, y]} lies outside the image, which is {size} pixels when upright", name)
        if x <= 1 and y <= 1:
            raise InvalidRequest(f"{[x, y]} looks normalised to 0..1; give pixels of the {size} image", name)
    return np.reshape([click.point for click in clicks], (-1, 2)) / [image.width, image.height]


def _tile_round(pyramid: Pyramid, level: int, point_2: np.ndarray) -> Tile:
    level_2, step = np.array(pyramid.size_wh(level)), pyramid.size_step
    pixels_2 = np.minimum(CLOSE_UP_PIXELS, level_2) // step * step
    extent_2 = pixels_2 / level_2
    corner_2 = (point_2 - extent_2 / 2).clip(0, 1 - extent_2)
    window = (*corner_2.tolist(), *np.minimum(corner_2 + extent_2, 1).tolist())
    return Tile(level, window, window, tuple(pixels_2.tolist()))


def _guess(detector: Detector, features: TileFeatures, point_2: np.ndarray) -> Guess:
    tile, engine, rules = features.tile, detector.engine, detector.config.clicking
    point_2 = (point_2 - tile.window[:2]) / tile.extent_2
    reach_K2 = SQUARE_SIDES_K[:, None] * math.sqrt(math.prod(tile.size_wh)) / tile.size_wh / 2
    squares_K4 = np.concatenate([point_2 - reach_K2, point_2 + reach_K2], 1).clip(0, 1)
    # Without their sizes, or the network would hand the squares themselves back.
    prompts_KE = engine.encode_prompts(features.maps, squares_K4)
    prompts_KE[:, -SIZE_WIDTH:] = 0
    logits_QK, boxes_Q4, _ = engine.detect(features.maps, prompts_KE, np.ones(len(prompts_KE), bool))

    boxes_Q4 = boxes_Q4.clip(0, 1)
    edges_4 = np.array([0, 0, 1, 1])
    cut_Q = ((np.abs(boxes_Q4 - edges_4) < EDGE_SHARE) & ~np.isclose(tile.window, edges_4)).any(1)
    near_Q2, far_Q2 = boxes_Q4[:, :2], boxes_Q4[:, 2:]
    kept_Q = ((near_Q2 <= point_2) & (point_2 <= far_Q2) & (near_Q2 < far_Q2)).all(1) & ~cut_Q
    if not kept_Q.any():
        return Guess()
    boxes_Q4, scores_Q = boxes_Q4[kept_Q], sigmoid(logits_QK[kept_Q].max(1))
    sides_Q2 = boxes_Q4[:, 2:] - boxes_Q4[:, :2]
    off_centre_Q2 = (point_2 - boxes_Q4[:, :2]) / sides_Q2 - 0.5
    merit_Q = scores_Q * np.exp(-rules.off_centre_weight * (off_centre_Q2**2).sum(1))
    best = merit_Q.argmax()
    is_sure = merit_Q[best] >= rules.sure_score and (sides_Q2[best] * tile.size_wh).prod() >= rules.sure_pixels**2
    return Guess(float(merit_Q[best]), tile.whole(boxes_Q4)[best], bool(is_sure))
