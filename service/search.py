"""From an image's features and the classes to look for, to detections."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.detr_vip.config import SIZE_WIDTH, DetrVipConfig
from lookalike.models.rescoring.cues import Cues, Exemplars, Queries, pair_cues, sigmoid
from lookalike.models.rescoring.network import Rescorer
from lookalike.models.rescoring.overlap import areas
from lookalike.models.rescoring.traits import COLOUR, TRAITS, TraitMeter
from lookalike.service.classes import ClassExamples, ClassList
from lookalike.service.detections import Detections, Suppression
from lookalike.service.engine import Candidates, FeatureMaps, OnnxEngine
from lookalike.service.geometry import to_fractions
from lookalike.service.messages import Example, StoredExample
from lookalike.service.passes import plan_passes

VECTOR_FORMAT = 1
"""An example's vector is its prompt, its traits and its box. Raise this when those, or the pixels that they come from,
change: stored examples are then encoded again."""

RESCORED_THRESHOLD, RAW_THRESHOLD = Suppression().threshold, 0.4
"""The default thresholds of a model with a rescorer and of one without."""
LEAST_PRESENCE = 0.05
"""A stored class that the gate scores lower is not looked for. That saves its pass."""
PAIRS_PER_QUERY = 2
"""A pass contributes its best (query, class) pairs, at most this many times as many as it has queries."""
MAX_EXEMPLARS = 128
"""The rescorer compares a box with at most so many of a class's examples."""
CROWDED_SHARE = 0.5
"""Once this share of a pass's queries are confident, objects are probably going without one."""
NEGATIVE_COLOUR_WEIGHT = 0.5


class SeenImage(NamedTuple):
    sha256: str
    width: int
    height: int
    has_more_frames: bool
    maps: FeatureMaps
    traits: TraitMeter

    @property
    def nbytes(self) -> int:
        return self.traits.nbytes + sum(array.nbytes for array in self.maps.values())


class Target(NamedTuple):
    """A class that is looked for."""

    label: str
    examples: ClassExamples
    prompt_E: np.ndarray
    presence: float
    """The gate's logit that the class is in the image. Infinite if it was drawn there."""
    drawn_M4: np.ndarray = np.zeros((0, 4), np.float32)


class Pass(NamedTuple):
    targets: list[Target]
    candidates: Candidates
    query_P: np.ndarray
    """With `class_P`, the best pairs of a query and a target, best first."""
    class_P: np.ndarray

    def detections(self, logits_P: np.ndarray) -> Detections:
        labels_K = np.array([target.label for target in self.targets], object)
        scores_P = sigmoid(logits_P.astype(np.float64))
        return Detections(self.candidates.boxes_Q4[self.query_P], scores_P, labels_K[self.class_P])


class Search:
    def __init__(self, engine: OnnxEngine, config: DetrVipConfig, rescorer: Rescorer | None) -> None:
        self._engine, self._config, self._rescorer = engine, config, rescorer
        self.default_threshold = RAW_THRESHOLD if rescorer is None else RESCORED_THRESHOLD
        end = config.prompt_width
        self._look = slice(config.width, config.width + config.look_width)
        self._size, self._traits = slice(end - SIZE_WIDTH, end), slice(end, end + TRAITS)

    def embed(self, seen: SeenImage, examples: Sequence[Example | StoredExample], field: str = "") -> np.ndarray:
        """One vector for each example. `field` goes before the name of a box that is refused."""
        boxes_N4 = to_fractions([example.box for example in examples], seen.width, seen.height, f"{field}examples")
        # Rounding depends on a row's place in its batch. Each label gets its own, sorted, so that nothing else counts.
        batches = defaultdict(list)
        for index in sorted(range(len(examples)), key=lambda index: examples[index].box):
            batches[examples[index].label, examples[index].negative].append(index)
        vectors_NV = np.empty((len(examples), self._traits.stop + 4), np.float32)
        for rows in batches.values():
            vectors_NV[rows] = self._vectors(seen, boxes_N4[rows])
        return vectors_NV

    def run(self, seen: SeenImage, drawn: ClassList, stored: ClassList, threshold: float) -> tuple[Detections, bool]:
        """The detections, best first, and whether the image was too crowded for the network to find them all."""
        labels, parts, crowded = {*drawn.positives, *stored.positives}, [], False
        negatives = [*drawn.negatives.items(), *stored.negatives.items()]
        for one in self.passes(seen, drawn, stored):
            logits_QK = one.candidates.logits_QK
            crowded |= (sigmoid(logits_QK.max(1)) >= RESCORED_THRESHOLD).mean() >= CROWDED_SHARE
            if self._rescorer is None:
                found = one.detections(logits_QK[one.query_P, one.class_P])
            else:
                found = one.detections(self._rescorer.logits(self.cues(seen, one)))
            found = found.select(found.scores_N >= threshold)
            for target in one.targets:
                # A negative whose label is not looked for says "none of these", whatever they are taken for.
                against = [each.vectors_NV for label, each in negatives if label == target.label or label not in labels]
                if against:
                    found = self._without_negatives(seen, found, target, np.concatenate(against))
            parts.append(Suppression(threshold).apply(found))
        return Detections.merge(parts), bool(crowded)

    def passes(self, seen: SeenImage, drawn: ClassList, stored: ClassList) -> Iterator[Pass]:
        targets = sorted(self._targets(seen, drawn, stored), key=lambda target: target.label)
        if not targets:
            return
        prompts_KE = np.stack([target.prompt_E for target in targets])
        presence_K = np.array([target.presence for target in targets])
        plan = plan_passes(prompts_KE[:, self._look], presence_K) if self._config.compact else [np.arange(len(targets))]
        for indices in plan:
            logits_QK, boxes_Q4, look_QA = self._engine.detect(
                seen.maps, prompts_KE[indices], np.isinf(presence_K[indices])
            )
            boxes_Q4 = boxes_Q4.clip(0, 1)
            inside = np.flatnonzero(areas(boxes_Q4) > 0)
            best_P = np.argsort(-logits_QK[inside], axis=None, stable=True)[: PAIRS_PER_QUERY * len(boxes_Q4)]
            row_P, class_P = np.divmod(best_P, len(indices))
            candidates = Candidates(logits_QK, boxes_Q4, look_QA)
            yield Pass([targets[index] for index in indices], candidates, inside[row_P], class_P)

    def cues(self, seen: SeenImage, one: Pass) -> Cues:
        logits_QK, boxes_Q4, look_QA = one.candidates
        if look_QA is None:
            raise ValueError("a rescorer needs the `look` features of the small preset, which this model lacks")
        classes = []
        for target in one.targets:
            vectors_NV = target.examples.vectors_NV
            vectors_NV = vectors_NV[:: math.ceil(len(vectors_NV) / MAX_EXEMPLARS)]
            look_NA, traits_NR = vectors_NV[:, self._look], vectors_NV[:, self._traits]
            classes.append(Exemplars(look_NA, traits_NR, target.prompt_E[self._look], target.drawn_M4))
        queries = Queries(logits_QK, boxes_Q4, look_QA, seen.traits.measure(boxes_Q4))
        return pair_cues(queries, classes, one.query_P, one.class_P)

    def _vectors(self, seen: SeenImage, boxes_N4: np.ndarray) -> np.ndarray:
        parts = [self._engine.encode_prompts(seen.maps, boxes_N4), seen.traits.measure(boxes_N4), boxes_N4]
        return np.concatenate(parts, 1)

    def _targets(self, seen: SeenImage, drawn: ClassList, stored: ClassList) -> Iterator[Target]:
        """Every drawn class, and the stored ones that the gate does not rule out."""
        for label, own in drawn.positives.items():
            examples = own.joined(stored.positives.get(label))
            prompt_E = np.concatenate([examples.prototype()[: self._size.start], own.prototype()[self._size]])
            yield Target(label, examples, prompt_E, np.inf, own.vectors_NV[:, -4:])
        if stored.positives:
            prompts_KE = stored.prototypes_KV[:, : self._size.stop].copy()
            prompts_KE[:, self._size] = 0
            compact = self._config.compact  # the paper's gates lie deep inside the encoder
            presence_K = self._engine.presence(seen.maps, prompts_KE) if compact else np.zeros(len(prompts_KE))
            for index, (label, examples) in enumerate(stored.positives.items()):
                if label not in drawn.positives and (sigmoid(presence_K[index]) > LEAST_PRESENCE or not compact):
                    yield Target(label, examples, prompts_KE[index], presence_K[index])

    def _without_negatives(
        self, seen: SeenImage, found: Detections, target: Target, negatives_NV: np.ndarray
    ) -> Detections:
        """Drop the target's detections that, encoded like an example, are closest to a negative one."""
        rows = np.flatnonzero(found.labels_N == target.label)
        if not len(rows):
            return found
        found_MV = self._vectors(seen, found.boxes_N4[rows])
        refused_M = self.likeness(found_MV, negatives_NV).max(1) >= self.likeness(
            found_MV, target.examples.vectors_NV
        ).max(1)
        return found.select(np.delete(np.arange(len(found.labels_N)), rows[refused_M]))

    def likeness(self, found_MV: np.ndarray, examples_NV: np.ndarray) -> np.ndarray:
        """[M, N]: the cosine of two examples, less any difference in colour."""
        part = self._look if self._config.compact else slice(self._config.width)
        found_MA, examples_NA = (
            vectors[:, part] / np.linalg.norm(vectors[:, part], axis=1, keepdims=True)
            for vectors in (found_MV, examples_NV)
        )
        colour_gap_MN3 = found_MV[:, None, self._traits][..., COLOUR] - examples_NV[:, self._traits][:, COLOUR]
        return found_MA @ examples_NA.T - NEGATIVE_COLOUR_WEIGHT * np.linalg.norm(colour_gap_MN3, axis=-1)
