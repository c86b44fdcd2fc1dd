"""The boxes of one class on one image, and how to measure likeness among them."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from lookalike.models.overlap import areas, overlapping, paired_intersections
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.traits import ASPECT, COLOUR, CONTRAST, SCALE, SKETCH, Descriptors

USUAL_GAPS = {
    "appearance": 0.3,
    "detail": 1.0,
    "colour": 0.02,
    "contrast": 0.04,
    "scale": 0.2,
    "aspect": 0.2,
    "sketch": 1.2,
}
"""Between two boxes of one scene, roughly. `detail` is the appearance, whitened by the scene's own boxes."""
GAPS = (*USUAL_GAPS, *(f"relative_{name}" for name in USUAL_GAPS))
"""As shares of the usual gap, and of the median one among the scene's surest boxes."""
USUAL_G = np.array(list(USUAL_GAPS.values()), np.float32)
PIXEL_GAPS = slice(2, len(USUAL_GAPS))
TWIN_GAP, TWIN_SHARE, TWIN_NOISE = 1.2, 0.4, 0.02
OVERLAPS = ("duplicate", "inside", "holds")
REFERENCES, PEERS, COMPONENTS = 96, 24, 24
LEAST_SPREAD = 0.2


class Points(NamedTuple):
    """Boxes as a scene sees them."""

    appearance_NA: np.ndarray
    detail_NA: np.ndarray
    traits_NR: np.ndarray

    def select(self, which: np.ndarray | slice) -> Points:
        return Points(*(array[which] for array in self))


class Scene:
    def __init__(self, boxes_N4: np.ndarray, logits_N: np.ndarray, descriptors: Descriptors) -> None:
        """Best first, and at least one. A logit of 0 is the default threshold."""
        self.boxes_N4, self.logits_N = boxes_N4, logits_N.astype(np.float32)
        self.sureness_N = sigmoid(2 * self.logits_N)
        self.overlaps_NS = overlaps(boxes_N4, boxes_N4, self.sureness_N, better_only=True)

        references_RA = descriptors.appearance_NA[:REFERENCES].astype(np.float32)
        self._mean_A = references_RA.mean(0)
        centred_RA = references_RA - self._mean_A
        variances_R, vectors_RR = np.linalg.eigh(centred_RA @ centred_RA.T)
        variances_E = variances_R[-COMPONENTS:].clip(1e-4)
        self._axes_EA = (vectors_RR[:, -COMPONENTS:] / np.sqrt(variances_E)).T @ centred_RA
        self._damping_E = 1 - np.sqrt((floor := variances_R.mean() + 1e-4) / (variances_E + floor))

        self.points = self.see(descriptors)
        peers = self.points.select(slice(PEERS))
        self._spread_G = np.median(_plain_gaps(peers, peers), (0, 1)) + LEAST_SPREAD

    def see(self, descriptors: Descriptors) -> Points:
        centred_NA = (appearance_NA := descriptors.appearance_NA.astype(np.float32)) - self._mean_A
        detail_NA = centred_NA - (centred_NA @ self._axes_EA.T * self._damping_E) @ self._axes_EA
        length_N1 = np.linalg.norm(detail_NA, axis=1)[:, None].clip(1e-6)
        return Points(appearance_NA, detail_NA / length_N1, descriptors.traits_NR)

    def gaps(self, a: Points, b: Points) -> np.ndarray:
        """[N, M, G]"""
        return np.concatenate([plain_NMG := _plain_gaps(a, b), plain_NMG / self._spread_G], -1)


def _plain_gaps(a: Points, b: Points) -> np.ndarray:
    cosines = a.appearance_NA @ b.appearance_NA.T, a.detail_NA @ b.detail_NA.T
    unlike_NM2 = (1 - np.stack(cosines, -1)).clip(0) / USUAL_G[: PIXEL_GAPS.start]
    return np.concatenate([unlike_NM2, pixel_gaps(a.traits_NR, b.traits_NR)], -1)


def pixel_gaps(a_NR: np.ndarray, b_MR: np.ndarray) -> np.ndarray:
    """[N, M, 5]: those of `GAPS` that are measured on the pixels."""
    columns = [squared_distances(a_NR[:, part], b_MR[:, part]) for part in (COLOUR, CONTRAST, SCALE, ASPECT, SKETCH)]
    return np.stack(columns, -1) / USUAL_G[PIXEL_GAPS]


def squared_distances(a_NF: np.ndarray, b_MF: np.ndarray) -> np.ndarray:
    return np.maximum((a_NF**2).sum(1)[:, None] + (b_MF**2).sum(1) - 2 * a_NF @ b_MF.T, 0)


def pixel_sum(gaps: Any) -> Any:
    """Of `pixel_gaps`. Contrast counts for little, since it changes as soon as a box slips."""
    return gaps.sum(-1) - 0.8 * gaps[..., 1]


def twinship(gap: Any, other_gap: Any, xp: ModuleType = np) -> Any:
    """From 0 to 1: whether a `pixel_sum` is small, both in itself and beside another."""
    reach = (TWIN_SHARE * (other_gap + TWIN_NOISE)).clip(max=TWIN_GAP)
    return xp.exp(-(((gap + TWIN_NOISE) / reach).clip(max=3) ** 4))


def overlaps(a_N4: np.ndarray, b_M4: np.ndarray, weights_M: np.ndarray, *, better_only: bool = False) -> np.ndarray:
    """[N, S]: how far each box repeats, lies inside or holds another. With `better_only`, the two lists are one."""
    a_P, b_P = overlapping(a_N4, b_M4, 0.02)
    if better_only:
        a_P, b_P = a_P[b_P < a_P], b_P[b_P < a_P]
    shared_P = paired_intersections(a_N4[a_P], b_M4[b_P])
    own_P, other_P = areas(a_N4)[a_P], areas(b_M4)[b_P]
    shares_PS = shared_P[:, None] / np.stack([own_P + other_P - shared_P, own_P, other_P], 1)
    result_NS = np.zeros((len(a_N4), len(OVERLAPS)), np.float32)
    np.maximum.at(result_NS, a_P, shares_PS * weights_M[b_P, None])
    return result_NS
