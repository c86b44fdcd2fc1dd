"""What the rule is told of the boxes and the marks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.corrections.scene import GAPS, OVERLAPS, Scene, overlaps
from lookalike.models.overlap import iou
from lookalike.models.rescoring.traits import Descriptors

PAIRS_AT_ONCE = 50_000
OWN_IOU, UNSEEN_LOGIT, STORED_LOGIT = 0.5, -2.0, 0.5
"""A mark has the logit of the box that fits it best, if one fits so well. On another image it is taken to have been
wrong by `STORED_LOGIT`."""
MANY_MARKS = 6
"""The rule was not fitted on more."""
ALL_GAPS = (*GAPS, "logit", *OVERLAPS)
BOX_CUES = ("box_logit", *(f"box_{name}" for name in OVERLAPS), *(f"box_{name}_example" for name in OVERLAPS))
MARK_CUES = (
    *("bias", "elsewhere", "unseen", *(f"mark_{name}" for name in OVERLAPS)),
    *("sure_boxes", "allies", "rivals", "mark_logit", "named"),
)


class Evidence(NamedTuple):
    """The examples that speak of one class."""

    descriptors: Descriptors
    boxes_M4: np.ndarray
    negative_M: np.ndarray
    here_M: np.ndarray
    """Whether it is on this image."""
    corrects_M: np.ndarray
    """If not, it prompted the network, and pulls at nothing. It still limits the reach of negatives."""

    def select(self, which: np.ndarray) -> Evidence:
        return Evidence(self.descriptors.select(which), *(array[which] for array in self[1:]))

    @staticmethod
    def joined(parts: Sequence[Evidence]) -> Evidence:
        descriptors, *columns = zip(*parts, strict=True)
        return Evidence(Descriptors.joined(descriptors), *map(np.concatenate, columns))


class Cues[Array](NamedTuple):
    """Of some boxes of one scene. For fitting, each array has a first axis more, of scenes."""

    gaps_NMG: Array
    box_cues_NC: Array
    logits_N: Array
    among_MMG: Array
    """The gaps between the marks."""
    mark_cues_MC: Array
    logits_M: Array
    signs_M: Array
    """1 for a positive, -1 for a negative, and 0 for no mark."""
    corrects_M: Array


def cues_of(scene: Scene, evidence: Evidence) -> Iterator[Cues[np.ndarray]]:
    """For all of the scene's boxes in order, some at a time."""
    marks, here_M, signs_M = scene.see(evidence.descriptors), evidence.here_M, np.where(evidence.negative_M, -1, 1)
    fit_MN = iou(evidence.boxes_M4, scene.boxes_N4)
    own_M, seen_M = fit_MN.argmax(1), here_M & (fit_MN.max(1) >= OWN_IOU)
    logits_M = np.select([seen_M, here_M], [scene.logits_N[own_M], UNSEEN_LOGIT], -STORED_LOGIT * signs_M)
    standing_NT = np.concatenate([scene.logits_N[:, None] / 2, 2 * scene.overlaps_NS], 1)
    standing_MT = standing_NT[own_M]

    counts_M2 = (signs_M[:, None, None] * signs_M * [[1], [-1]] > 0) @ evidence.corrects_M.astype(int)
    columns = [np.ones(len(here_M)), ~here_M, here_M & ~seen_M, scene.overlaps_NS[own_M] * seen_M[:, None]]
    columns += [np.full(len(here_M), np.log1p(scene.sureness_N.sum()) / 2 - 1), np.log1p(counts_M2.clip(0, MANY_MARKS))]
    columns += [logits_M / 2, np.full(len(here_M), evidence.corrects_M.all())]  # only a name prompts with no example
    both_seen_MM1 = (seen_M[:, None] & seen_M)[..., None]
    among_MMG = np.concatenate(
        [scene.gaps(marks, marks), (standing_MT[:, None] - standing_MT) ** 2 * both_seen_MM1], -1
    )
    of_marks = [
        each.astype(np.float32)
        for each in (among_MMG, np.column_stack(columns), logits_M, signs_M, evidence.corrects_M)
    ]

    drawn_M4 = evidence.boxes_M4[here_M & ~evidence.negative_M]
    on_example_NS = overlaps(scene.boxes_N4, drawn_M4, np.ones(len(drawn_M4)))
    box_cues_NC = np.column_stack([scene.logits_N / 2, scene.overlaps_NS, on_example_NS])
    for start in range(0, len(box_cues_NC), step := max(1, PAIRS_AT_ONCE // len(here_M))):
        rows = slice(start, start + step)
        standing_NMT = (standing_NT[rows, None] - standing_MT) ** 2 * seen_M[:, None]
        gaps_NMG = np.concatenate([scene.gaps(scene.points.select(rows), marks), standing_NMT], -1)
        yield Cues(gaps_NMG, box_cues_NC[rows], scene.logits_N[rows], *of_marks)
