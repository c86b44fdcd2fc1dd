"""The pull of the corrections on each box's logit. A positive can only raise it, and a negative only lower it.

A correction is as strong as its own box was wrong. It reaches about as far as the nearest mark of the other sign, since
many negatives are badly placed boxes on true objects, and look just like them. The network's own view counts as well: a
negative says little about a box that was surer than its own, and less still if a name found it.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

from lookalike.models.checkpoint import SHIPPED_DETECTOR
from lookalike.models.corrections.cues import ALL_GAPS, BOX_CUES, MARK_CUES, Cues, Evidence, cues_of
from lookalike.models.corrections.scene import PIXEL_GAPS, Scene, pixel_sum, twinship

SHIPPED_CORRECTOR = SHIPPED_DETECTOR.with_name("corrections.json")
SIGNS = {"positive": 1, "negative": -1}
NAMES = {
    "log_gap": ALL_GAPS,
    "shape": ("goal_logit", "log_most_gap", "mark_rival", "box_rival", "log_steepness"),
    "strength": (*BOX_CUES, *MARK_CUES, "surer"),
    "distance": (*BOX_CUES, *MARK_CUES, "surer"),
}
"""Of each sign's weights."""
LEAST_GAP, LEAST_STRENGTH, FAR = 0.02, 0.3, 1e4
TWIN_LOGIT = 2


class Corrector(NamedTuple):
    weights: Mapping[str, Mapping[str, np.ndarray]]
    """By sign, and then as in `NAMES`."""

    @classmethod
    def load(cls, path: Path = SHIPPED_CORRECTOR) -> Self:
        return cls.named(json.loads(path.read_bytes()))

    @classmethod
    def named(cls, values: Mapping[str, Mapping[str, Mapping[str, float]]]) -> Self:
        def array(sign: str, part: str) -> np.ndarray:
            return np.array([values[sign][part][name] for name in NAMES[part]], np.float32)

        return cls({sign: {part: array(sign, part) for part in NAMES} for sign in SIGNS})

    def save(self, path: Path) -> None:
        def by_name(part: str, array: np.ndarray) -> dict[str, float]:
            return dict(zip(NAMES[part], array.astype(float).round(3).tolist(), strict=True))

        values = {sign: {part: by_name(part, each[part]) for part in NAMES} for sign, each in self.weights.items()}
        path.write_text(json.dumps(values, indent=1) + "\n", "utf-8")

    def shifts(self, scene: Scene, evidence: Evidence) -> np.ndarray:
        """[N]: what to add to each logit."""
        return np.concatenate([shifts(self.weights, cues) for cues in cues_of(scene, evidence)])


def shifts(weights: Mapping[str, Mapping[str, Any]], cues: Cues[Any], xp: ModuleType = np) -> Any:
    """[N]. `xp` is the module of the arrays, which is torch for fitting."""
    total_N, pixels_NM = 0, pixel_sum(cues.gaps_NMG[..., PIXEL_GAPS])
    for name, sign in SIGNS.items():
        no_rival_1M = FAR * (cues.signs_M != -sign)[..., None, :]
        to_rival_N1 = xp.amin(pixels_NM + no_rival_1M, -1)[..., None]
        # A box whose pixels are nearly those of a mark, and not of one of the other sign, shares that mark's fate.
        on_twins_NM = (TWIN_LOGIT - sign * cues.logits_N[..., None]).clip(0) * twinship(pixels_NM, to_rival_N1, xp)
        if sign < 0:  # with a name and no positive, nothing would tell its twins from the objects
            on_twins_NM = on_twins_NM * (to_rival_N1 < FAR)
        on_kin_NM = _on_kin(weights[name], sign, cues, no_rival_1M, xp) * (1 - twinship(to_rival_N1, pixels_NM, xp))
        pulling_1M = (cues.corrects_M * (cues.signs_M == sign))[..., None, :]
        total_N = total_N + sign * xp.amax(xp.maximum(on_twins_NM, on_kin_NM) * pulling_1M, -1)
    return total_N


def _on_kin(weights: Mapping[str, Any], sign: int, cues: Cues[Any], no_rival_1M: Any, xp: ModuleType) -> Any:
    goal_logit, log_most_gap, mark_rival, box_rival, log_steepness = weights["shape"]
    gap_NM = cues.gaps_NMG @ (gap_G := xp.exp(weights["log_gap"])) + LEAST_GAP
    mark_to_rival_1M = xp.amin(cues.among_MMG @ gap_G + LEAST_GAP + no_rival_1M, -1)[..., None, :]
    box_to_rival_N1 = xp.amin(gap_NM + no_rival_1M, -1)[..., None]
    surer_NM = (cues.logits_N[..., None] - cues.logits_M[..., None, :]).clip(0) / 2

    def capped_log(gap: Any) -> Any:
        return -xp.log(gap**-2 + xp.exp(-2 * log_most_gap)) / 2

    def linear(weights_C: Any) -> Any:
        split = len(BOX_CUES)
        of_boxes_N, of_marks_M = cues.box_cues_NC @ weights_C[:split], cues.mark_cues_MC @ weights_C[split:-1]
        return of_boxes_N[..., None] + of_marks_M[..., None, :] + surer_NM * weights_C[-1]

    log_reach_NM = mark_rival * capped_log(mark_to_rival_1M) + box_rival * capped_log(box_to_rival_N1)
    log_distance_NM = (xp.log(gap_NM) - log_reach_NM + linear(weights["distance"])) * xp.exp(log_steepness)
    wrong_1M = (goal_logit - sign * cues.logits_M).clip(LEAST_STRENGTH)[..., None, :]
    return wrong_1M * xp.exp(linear(weights["strength"]) - xp.exp(log_distance_NM.clip(max=4)))
