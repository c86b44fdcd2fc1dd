"""Warnings for examples that would spoil their class. They come from what is already computed, with no network pass.

Suffixes: N examples, M of them at once, Q detections, R references, K classes, C references of one class.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.rescoring.traits import is_blank
from lookalike.quoting import quoted
from lookalike.service.detection import box_fit
from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.tiles import centres_inside
from lookalike.service.detection.vectors import BOX
from lookalike.service.schema.messages import DetectRequest, DetectResponse, Example, StoredExample

MAX_WARNINGS = 20
LEAST_OWN_SCORE = 0.2
BLANK_OWN_SCORE = 0.8
"""A blank box must find itself with a higher score: any drawn box tends to come back."""
LEAST_LIKENESS, RIVAL_MARGIN = 0.15, 0.1
"""An example should be this like one of its class, and not more like another class by the margin."""
REFERENCES_PER_CLASS, REFERENCES = 32, 2048
"""An example is compared with so many of each class, or with as few as 3 if that would be too many in all."""
SAME_EXAMPLE_LIKENESS = 0.999
ROWS_AT_ONCE = 128


class Suspect(NamedTuple):
    field: str
    """Its place in the request."""
    example: Example | StoredExample
    vector_V: np.ndarray
    own_score: float
    """Of the best detection on its box. NaN if that is not known."""


def suspects_of(
    examples: Sequence[Example | StoredExample], clicks: int, vectors_NV: np.ndarray, own_N: np.ndarray, field: str = ""
) -> list[Suspect]:
    """The positive examples of one image, the last `clicks` of whose examples were given as clicks."""
    fields = [f"{field}examples[{index}]" for index in range(len(examples) - clicks)]
    fields += [f"{field}clicks[{index}]" for index in range(clicks)]
    rows = map(Suspect._make, zip(fields, examples, vectors_NV, own_N, strict=True))
    return [row for row in rows if not row.example.negative]


def own_scores_in(
    response: DetectResponse, request: DetectRequest, vectors_NV: np.ndarray, default_threshold: float
) -> np.ndarray:
    """[N]: as the default threshold would give them, and NaN where the request may have hidden the object."""
    size_4, own_N = [response.width, response.height] * 2, np.zeros(len(vectors_NV))
    found = [[*each.box, each.score] for each in response.detections if each.score >= default_threshold]
    found_Q5 = np.array(found, np.float32)
    for start in range(0, len(own_N) if found else 0, ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        own_N[rows] = box_fit.measure(vectors_NV[rows, BOX], found_Q5[:, :4] / size_4, found_Q5[:, 4])[:, -1]
    strictest = max([response.threshold, *response.thresholds.values()])
    hidden_N = np.full(len(own_N), response.truncated or strictest > default_threshold)
    if request.region is not None:
        hidden_N |= ~centres_inside(vectors_NV[:, BOX], np.divide([request.region], size_4))[:, 0]
    return np.where(hidden_N & (own_N == 0), np.nan, own_N)


def check_examples(detector: Detector, suspects: Sequence[Suspect], stored: ClassList) -> list[str]:
    """At most one warning for each, in order. `stored` holds the other examples of their classes."""
    problems = dict(_disagreements(detector, suspects, stored))
    for index, suspect in enumerate(suspects):
        blank = is_blank(suspect.vector_V[detector.search.encoder.traits])
        if suspect.own_score < (BLANK_OWN_SCORE if blank else LEAST_OWN_SCORE):
            problems[index] = "misses its own object: the model sees none that fits this box; draw it tightly round one"
    return [
        f"{suspects[index].field} ({quoted(suspects[index].example.label)}) {problems[index]}"
        for index in sorted(problems)
    ]


def capped(warnings: list[str]) -> list[str]:
    more = len(warnings) - MAX_WARNINGS
    return warnings if more <= 0 else [*warnings[:MAX_WARNINGS], f"and {more:,} more warnings of this kind"]


def _disagreements(detector: Detector, suspects: Sequence[Suspect], stored: ClassList) -> Iterator[tuple[int, str]]:
    new = defaultdict(list)
    for suspect in suspects:
        new[suspect.example.label].append(suspect.vector_V)
    members = {label: each.vectors_NV for label, each in stored.positives.items()}
    members |= {label: np.vstack([members[label], *each] if label in members else each) for label, each in new.items()}
    # Of two examples that differ, nothing says which is wrong.
    judged = [index for index, suspect in enumerate(suspects) if len(members[suspect.example.label]) > 2]
    if not judged:
        return
    labels_K = sorted(label for label, each in members.items() if len(each) > 1)
    most = min(max(REFERENCES // len(labels_K), 3), REFERENCES_PER_CLASS)
    references = [_spread(members[label], most) for label in labels_K]
    references_RV = np.concatenate(references)
    held_KC = np.arange(most) < np.array([len(each) for each in references])[:, None]

    for start in range(0, len(judged), ROWS_AT_ONCE):
        rows = judged[start : start + ROWS_AT_ONCE]
        likeness_MR = detector.likeness(np.stack([suspects[index].vector_V for index in rows]), references_RV)
        for index, likeness_R in zip(rows, likeness_MR, strict=True):
            own = bisect.bisect_left(labels_K, suspects[index].example.label)
            likeness_KC = np.full(held_KC.shape, np.nan, np.float32)
            likeness_KC[held_KC] = likeness_R
            likeness_KC[own, likeness_KC[own] > SAME_EXAMPLE_LIKENESS] = np.nan
            if problem := _disagreement(-np.sort(-likeness_KC)[:, :2], own, labels_K):
                yield index, problem


def _spread(vectors_NV: np.ndarray, most: int) -> np.ndarray:
    """From the oldest to the newest."""
    return vectors_NV[np.linspace(0, len(vectors_NV) - 1, min(len(vectors_NV), most)).round().astype(int)]


def _disagreement(nearest_K2: np.ndarray, own: int, labels_K: Sequence[str]) -> str | None:
    """From an example's likeness to the two nearest of each class. One stray among them must not sway it."""
    if np.isnan(nearest_K2[own]).any():
        return None
    ahead_K2 = nearest_K2 - nearest_K2[own]
    ahead_K = np.minimum(ahead_K2[:, 0], ahead_K2.mean(1))
    rival = int(ahead_K.argmax())
    if ahead_K[rival] > RIVAL_MARGIN and nearest_K2[rival, 0] >= LEAST_LIKENESS:
        return f"disagrees with its class: it looks more like the examples of {quoted(labels_K[rival])}"
    if nearest_K2[own, 0] < LEAST_LIKENESS:
        return "disagrees with its class: it looks like none of the other examples"
    return None
