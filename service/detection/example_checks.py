"""Warnings for examples that would spoil their class. They come from what is already computed, with no network pass.

Suffixes: N examples, M of them at once, Q detections, R references, K classes, C references of one class.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.overlap import areas
from lookalike.models.rescoring.traits import is_blank
from lookalike.quoting import quoted
from lookalike.service.detection import box_fit
from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.config import Checking
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import NO_EMBEDDINGS, Embeddings, spread
from lookalike.service.detection.tiles import centres_inside
from lookalike.service.schema.messages import Example, StoredExample

MAX_WARNINGS = 20
REFERENCES_PER_CLASS, REFERENCES = 32, 2048
"""An example is compared with so many of each class, or with as few as 3 if that would be too many in all."""
SAME_EXAMPLE_LIKENESS = 0.999
ROWS_AT_ONCE = 128
WHOLE_IMAGE_AREA = 0.9
NO_FIT = (
    "the model sees none that fits this box. If it does go tightly round one, such objects are hard for the model, "
    "and will often be missed"
)
NO_SURROUNDINGS = "it fills its image, and the model needs some surroundings. Box it in a wider picture"


class Suspect(NamedTuple):
    field: str
    """Its place in the request."""
    example: Example | StoredExample
    embedding: Embeddings
    """One row."""
    own_score: float
    """Of the best detection on its box. NaN if that is not known."""


def suspects_of(
    examples: Sequence[Example | StoredExample], clicks: int, embeddings: Embeddings, own_N: np.ndarray, field: str = ""
) -> list[Suspect]:
    """The examples of one image that define a class. The last `clicks` of all its examples were given as clicks."""
    fields = [f"{field}examples[{index}]" for index in range(len(examples) - clicks)]
    fields += [f"{field}clicks[{index}]" for index in range(clicks)]
    return [
        Suspect(fields[index], example, embeddings.select(slice(index, index + 1)), own_N[index])
        for index, example in enumerate(examples)
        if not example.negative and example.scope == "class"
    ]


def check_drawn(
    detector: Detector,
    examples: Sequence[Example],
    clicks: int,
    embeddings: Embeddings,
    found: Detections,
    region_4: np.ndarray,
    stored: ClassList,
) -> list[str]:
    """For a request's examples and clicks. `found` is what the network made of the image."""
    found, own_N = found.select(found.scores_N >= detector.default_threshold), np.zeros(embeddings.size)
    for start in range(0, embeddings.size if len(found.scores_N) else 0, ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        own_N[rows] = box_fit.measure(embeddings.boxes_N4[rows], found.boxes_N4, found.scores_N)[1]
    own_N[~centres_inside(embeddings.boxes_N4, region_4[None])[:, 0]] = np.nan
    return check_examples(detector.config.checking, suspects_of(examples, clicks, embeddings, own_N), stored)


def check_examples(rules: Checking, suspects: Sequence[Suspect], stored: ClassList) -> list[str]:
    """At most one warning for each, in order. `stored` holds the other examples of their classes."""
    problems = dict(_disagreements(rules, suspects, stored))
    for index, suspect in enumerate(suspects):
        blank = is_blank(suspect.embedding.traits_NR[0])
        if suspect.own_score < (rules.blank_own_score if blank else rules.least_own_score):
            fills_image = areas(suspect.embedding.boxes_N4)[0] >= WHOLE_IMAGE_AREA
            problems[index] = f"misses its own object: {NO_SURROUNDINGS if fills_image else NO_FIT}"
    return [
        f"{suspects[index].field} ({quoted(suspects[index].example.label)}) {problems[index]}"
        for index in sorted(problems)
    ]


def capped(warnings: list[str]) -> list[str]:
    more = len(warnings) - MAX_WARNINGS
    return warnings if more <= 0 else [*warnings[:MAX_WARNINGS], f"and {more:,} more warnings of this kind"]


def _disagreements(rules: Checking, suspects: Sequence[Suspect], stored: ClassList) -> Iterator[tuple[int, str]]:
    new = defaultdict(list)
    for suspect in suspects:
        new[suspect.example.label].append(suspect.embedding)
    members = {label: _spread(each.embeddings, REFERENCES_PER_CLASS) for label, each in stored.positives.items()}
    members |= {label: Embeddings.joined([members.get(label, NO_EMBEDDINGS), *each]) for label, each in new.items()}
    # Of two examples that differ, nothing says which is wrong.
    judged = [index for index, suspect in enumerate(suspects) if members[suspect.example.label].size > 2]
    if not judged:
        return
    labels_K = sorted(label for label, each in members.items() if each.size > 1)
    most = min(max(REFERENCES // len(labels_K), 3), REFERENCES_PER_CLASS)
    references = [_spread(members[label], most) for label in labels_K]
    all_references = Embeddings.joined(references)
    held_KC = np.arange(most) < np.array([each.size for each in references])[:, None]

    for start in range(0, len(judged), ROWS_AT_ONCE):
        rows = judged[start : start + ROWS_AT_ONCE]
        likeness_MR = Embeddings.joined([suspects[index].embedding for index in rows]).likeness(all_references)
        for index, likeness_R in zip(rows, likeness_MR, strict=True):
            own = bisect.bisect_left(labels_K, suspects[index].example.label)
            likeness_KC = np.full(held_KC.shape, np.nan, np.float32)
            likeness_KC[held_KC] = likeness_R
            likeness_KC[own, likeness_KC[own] > SAME_EXAMPLE_LIKENESS] = np.nan
            if problem := _disagreement(rules, -np.sort(-likeness_KC)[:, :2], own, labels_K):
                yield index, problem


def _spread(examples: Embeddings, most: int) -> Embeddings:
    return examples.select(spread(examples.size, most))


def _disagreement(rules: Checking, nearest_K2: np.ndarray, own: int, labels_K: Sequence[str]) -> str | None:
    """From an example's likeness to the two nearest of each class. One stray among them must not sway it."""
    if np.isnan(nearest_K2[own]).any():
        return None
    ahead_K2 = nearest_K2 - nearest_K2[own]
    ahead_K = np.minimum(ahead_K2[:, 0], ahead_K2.mean(1))
    rival = int(ahead_K.argmax())
    if ahead_K[rival] > rules.rival_margin and nearest_K2[rival, 0] >= rules.least_likeness:
        return f"disagrees with its class: it looks more like the examples of {quoted(labels_K[rival])}"
    if nearest_K2[own, 0] < rules.least_likeness:
        return "disagrees with its class: it looks like none of the other examples"
    return None
