"""From an image's features and the classes to look for, to detections."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lookalike.models.detr_vip.config import SIZE_WIDTH, DetrVipConfig
from lookalike.service.classes import ClassExamples, ClassList
from lookalike.service.detections import Detections, areas, suppress_duplicates
from lookalike.service.engine import Candidates, FeatureMaps, OnnxEngine
from lookalike.service.passes import plan_passes

DEFAULT_THRESHOLD = 0.3
DUPLICATE_IOU = 0.6
PAIRS_PER_QUERY = 2
"""A pass contributes its best (query, class) pairs, at most this many times as many as it has queries."""
CROWDED_SHARE = 0.5
"""Once this share of a pass's queries are confident, objects are probably going without one."""


class SeenImage(NamedTuple):
    sha256: str
    width: int
    height: int
    has_more_frames: bool
    maps: FeatureMaps

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.maps.values())


class Target(NamedTuple):
    """A class that is looked for."""

    label: str
    examples: ClassExamples
    prompt_E: np.ndarray
    presence: float
    """The gate's logit that the class is in the image. Infinite if it was drawn there."""


class Search:
    def __init__(self, engine: OnnxEngine, config: DetrVipConfig) -> None:
        self._engine, self._config = engine, config
        self._look = slice(config.width, config.width + config.look_width)

    def run(self, seen: SeenImage, drawn: ClassList, stored: ClassList, threshold: float) -> tuple[Detections, bool]:
        """The detections, best first, and whether the image was too crowded for the network to find them all."""
        labels, parts, crowded = {*drawn.positives, *stored.positives}, [], False
        negatives = [*drawn.negatives.items(), *stored.negatives.items()]
        for targets, candidates in self.passes(seen, drawn, stored):
            scores_QK = 0.5 + 0.5 * np.tanh(candidates.logits_QK / 2)  # the sigmoid, without overflow
            crowded |= (scores_QK.max(1) >= DEFAULT_THRESHOLD).mean() >= CROWDED_SHARE
            found = _best_pairs(scores_QK, candidates.boxes_Q4.clip(0, 1), targets, threshold)
            for target in targets:
                # A negative whose label is not looked for says "none of these", whatever they are taken for.
                against = [
                    group.vectors_NV for label, group in negatives if label == target.label or label not in labels
                ]
                if against:
                    found = self._without_negatives(seen, found, target, np.concatenate(against))
            parts.append(found)
        return Detections.merge(parts), bool(crowded)

    def passes(self, seen: SeenImage, drawn: ClassList, stored: ClassList) -> Iterator[tuple[list[Target], Candidates]]:
        targets = sorted(self._targets(seen, drawn, stored), key=lambda target: target.label)
        if not targets:
            return
        prompts_KE = np.stack([target.prompt_E for target in targets])
        presence_K = np.array([target.presence for target in targets])
        plan = plan_passes(prompts_KE[:, self._look], presence_K) if self._config.compact else [np.arange(len(targets))]
        for indices in plan:
            candidates = self._engine.detect(seen.maps, prompts_KE[indices], np.isinf(presence_K[indices]))
            yield [targets[index] for index in indices], candidates

    def _targets(self, seen: SeenImage, drawn: ClassList, stored: ClassList) -> Iterator[Target]:
        """Every drawn class, and the stored ones that the gate does not rule out."""
        for (label, own), own_prototype in zip(drawn.positives.items(), drawn.prototypes_KV, strict=True):
            examples = own.joined(stored.positives.get(label))
            prompt_E = np.concatenate([examples.prototype()[:-SIZE_WIDTH], own_prototype[-SIZE_WIDTH:]])
            yield Target(label, examples, prompt_E, np.inf)
        if stored.positives:
            prompts_KE = stored.prototypes_KV.copy()
            prompts_KE[:, -SIZE_WIDTH:] = 0
            compact = self._config.compact  # the paper's gates lie deep inside the encoder
            presence_K = self._engine.presence(seen.maps, prompts_KE) if compact else np.zeros(len(prompts_KE))
            for (label, examples), prompt_E, presence in zip(
                stored.positives.items(), prompts_KE, presence_K, strict=True
            ):
                if label not in drawn.positives and (presence > self._config.gate_logit or not compact):
                    yield Target(label, examples, prompt_E, presence)

    def _without_negatives(
        self, seen: SeenImage, found: Detections, target: Target, negatives_NV: np.ndarray
    ) -> Detections:
        """Drop the target's detections that, encoded like an example, are closest to a negative one."""
        rows = np.flatnonzero(found.labels_N == target.label)
        if not len(rows):
            return found
        part = self._look if self._config.compact else slice(self._config.width)
        found_MA = _unit(self._engine.encode_prompts(seen.maps, found.boxes_N4[rows])[:, part])
        positive_M, negative_M = (
            (found_MA @ _unit(vectors[:, part]).T).max(1) for vectors in (target.examples.vectors_NV, negatives_NV)
        )
        return found.select(np.delete(np.arange(len(found.labels_N)), rows[negative_M >= positive_M]))


def _best_pairs(scores_QK: np.ndarray, boxes_Q4: np.ndarray, targets: list[Target], threshold: float) -> Detections:
    query_N, class_N = np.nonzero((scores_QK.astype(np.float64) >= threshold) & (areas(boxes_Q4) > 0)[:, None])
    labels_K = np.array([target.label for target in targets], object)
    pairs = Detections.merge([Detections(boxes_Q4[query_N], scores_QK[query_N, class_N], labels_K[class_N])])
    return suppress_duplicates(pairs.select(slice(PAIRS_PER_QUERY * len(boxes_Q4))), DUPLICATE_IOU)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
