"""What a user would get from a set's episodes under one choice of rescorer and suppression."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.datasets.labels import LabelledImage, LabelledSet
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.network import Rescorer
from lookalike.service.detection.config import DetectionConfig
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.merging import join
from lookalike.service.detection.rivals import settle_rivals
from lookalike.service.detection.tiles import Tile
from lookalike.training.evaluation.average_precision import DETECTION, average_precision
from lookalike.training.rescoring.episodes import Episode, Kind, ScoredPass, hits

WORST_COUNT_ERROR = 100
"""Percent. One hopeless set must not decide the threshold for all."""


class Answers(NamedTuple):
    """For each image of `truth`, the scored pairs of each group of classes in each view."""

    truth: LabelledSet
    scans: list[list[dict[Tile, Detections]]]

    @staticmethod
    def of(truth: LabelledSet, episodes: Sequence[Episode], kind: Kind, rescorer: Rescorer | None) -> Answers:
        def scored(one: ScoredPass) -> Detections:
            return one.found if rescorer is None else one.found._replace(scores_N=sigmoid(rescorer.logits(one.cues)))

        chosen = [episode.scans for episode in episodes if episode.kind == kind]
        return Answers(truth, [[{tile: scored(scan[tile]) for tile in scan} for scan in scans] for scans in chosen])

    def average_precision(self, config: DetectionConfig) -> float:
        ids = {name: index for index, name in enumerate(self.truth.classes)}
        rows = [
            (index, ids[label], score, box * ([image.width, image.height] * 2))
            for index, (image, found) in enumerate(self._replies(config, 0.01))
            for box, score, label in zip(*found, strict=True)
        ]
        return average_precision(self.truth, np.array(rows, DETECTION))["AP"] if rows else 0.0

    def f1(self, config: DetectionConfig) -> float:
        """At IoU 0.5, in percent."""
        replies = self._replies(config, config.threshold)
        right = sum(hits(found, image, [0.5]).sum() for image, found in replies)
        return 200 * right / sum(len(found.labels_N) + len(image.labels) for image, found in replies)

    def count_error(self, config: DetectionConfig) -> float:
        """The summed absolute error of each class's count in each image, as a percentage of the true total."""
        replies = self._replies(config, config.threshold)
        pairs = [(Counter(image.labels), Counter(found.labels_N)) for image, found in replies]
        wrong = sum(((true - found) + (found - true)).total() for true, found in pairs)
        return min(100 * wrong / sum(true.total() for true, _ in pairs), WORST_COUNT_ERROR)

    def _replies(self, config: DetectionConfig, least: float) -> list[tuple[LabelledImage, Detections]]:
        merged = (Detections.merge([join(scan, least, config.suppression) for scan in scans]) for scans in self.scans)
        settled = (
            settle_rivals(found, np.full(len(found.scores_N), config.threshold), config.suppression) for found in merged
        )
        kept = (found.select(found.scores_N >= least) for found in settled)
        return list(zip(self.truth.images, kept, strict=True))
