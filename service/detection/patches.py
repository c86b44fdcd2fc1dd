"""What the vision-language tower sees in each patch of an image. From that any box can be named, without a crop."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from lookalike.models.towers.siglip_sizes import LOGIT_SCALE, PIXELS
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import unit
from lookalike.service.detection.images import EncodedImage
from lookalike.service.runtime.worker import cut_in_turns

WINDOWS = (0, 0, 1, 1), (0, 0, 0.5, 0.5), (0.5, 0, 1, 0.5), (0, 0.5, 0.5, 1), (0.5, 0.5, 1, 1)
"""The whole and its quarters. The tower names patches worse in one larger picture than at the size that it learnt."""
SURROUNDINGS = 0.25
"""Of a box's side, on each side, and at least a patch."""
BOXES_AT_ONCE = 512


class Cues(NamedTuple):
    """Of N boxes and K names, in logits."""

    leads_NK: np.ndarray
    """Over everyday things."""
    behind_NK: np.ndarray
    """0 for the name that fits the box best, and less for the others."""
    contrasts_NK: np.ndarray
    """Over the box's surroundings."""


class Patches(NamedTuple):
    region_4: np.ndarray
    whole_HWD: np.ndarray
    quarters_HWD: np.ndarray
    """Maps of the region, of unit vectors. The second is twice as fine."""

    @property
    def nbytes(self) -> int:
        return self.whole_HWD.nbytes + self.quarters_HWD.nbytes

    def name(self, detector: Detector, boxes_N4: np.ndarray, names: Sequence[str]) -> Cues:
        """The mean of the two maps' answers."""
        local_N4 = (boxes_N4 - np.tile(self.region_4[:2], 2)) / np.tile(self.region_4[2:] - self.region_4[:2], 2)
        parts = [
            np.mean([_name(detector, each, batch_N4, names) for each in (self.whole_HWD, self.quarters_HWD)], 0)
            for batch_N4 in np.split(local_N4, range(BOXES_AT_ONCE, len(local_N4), BOXES_AT_ONCE))
        ]
        return Cues(*np.concatenate(parts, 1))


def see_patches(detector: Detector, image: EncodedImage, region_4: np.ndarray) -> Patches:
    key = Patches, image.sha256, region_4.tobytes()
    return detector.results.get_or_make(key, partial(_see, detector, image, region_4))


def _see(detector: Detector, image: EncodedImage, region_4: np.ndarray) -> Patches:
    engine, extent_2 = detector.tower.engine(), region_4[2:] - region_4[:2]  # any wait comes before pixels are held
    width, height = np.minimum(np.ceil(2 * PIXELS / extent_2), image.pyramid.file_wh).astype(int).tolist()

    def see(pixels: Image.Image, window_4: np.ndarray) -> np.ndarray:
        window = tuple(window_4.clip(0, 1) * (pixels.size * 2))
        return unit(engine.see_patches(np.asarray(pixels.resize((PIXELS, PIXELS), Image.Resampling.BICUBIC, window))))

    windows_N4 = np.tile(region_4[:2], 2) + np.array(WINDOWS) * np.tile(extent_2, 2)
    decode = partial(detector.images.pixels, image, (width, height))
    whole_HWD, *quarters = cut_in_turns(math.prod(image.pyramid.file_wh), decode, windows_N4, see)
    return Patches(region_4, whole_HWD, np.vstack([np.hstack(quarters[:2]), np.hstack(quarters[2:])]))


def _name(detector: Detector, map_HWD: np.ndarray, boxes_N4: np.ndarray, names: Sequence[str]) -> Cues:
    rows, columns, width = map_HWD.shape
    patches_TD, tower = map_HWD.reshape(-1, width), detector.tower
    margin_N2 = np.maximum(SURROUNDINGS * (boxes_N4[:, 2:] - boxes_N4[:, :2]), [1 / columns, 1 / rows])
    inside_NT = _cover(boxes_N4, rows, columns)
    round_NT = _cover(boxes_N4 + np.hstack([-margin_N2, margin_N2]), rows, columns) - inside_NT
    inside_NT /= inside_NT.sum(1, keepdims=True).clip(1e-12)
    fit = tower.fit_names(unit(inside_NT @ patches_TD), names, detector.config.naming.same_meaning)

    logits_TK, round_N1 = LOGIT_SCALE * patches_TD @ tower.read_names(names).T, round_NT.sum(1, keepdims=True)
    contrasts_NK = (round_N1 * inside_NT - round_NT) @ logits_TK / (round_N1 + 0.5)  # 0 if a box fills the map
    return Cues(fit.leads_NK, fit.logits_NK - fit.logits_NK.max(1, keepdims=True), contrasts_NK)


def _cover(boxes_N4: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """[N, rows * columns]: the share of each patch that lies in each box."""

    def along(edges_N2: np.ndarray, cells: int) -> np.ndarray:
        near_NC, far_NC = (edges_N2.T[..., None] * cells - np.arange(cells)).clip(0, 1).astype(np.float32)
        return far_NC - near_NC

    down_NH, across_NW = along(boxes_N4[:, 1::2], rows), along(boxes_N4[:, 0::2], columns)
    return (down_NH[:, :, None] * across_NW[:, None]).reshape(-1, rows * columns)
