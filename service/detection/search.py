"""From an image and the classes to look for, to detections."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.network import Rescorer
from lookalike.service.backends.engine import Engine
from lookalike.service.detection import box_fit, seams
from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.detections import Detections, Suppression
from lookalike.service.detection.passes import plan_passes
from lookalike.service.detection.scanning import Scanner, TileBudget
from lookalike.service.detection.scoring import Pass, Scorer, Target
from lookalike.service.detection.tiles import centres_inside, whole_image
from lookalike.service.detection.vectors import FIT, Encoder
from lookalike.service.detection.views import SeenImage, Viewer
from lookalike.service.detection.zooming import example_zoom

LEAST_PRESENCE = 0.05
"""A stored class that the gate scores lower is not looked for. That saves its pass."""
EVERYWHERE = np.array(whole_image((1, 1)).window, np.float32)

Digest = tuple[Detections, dict[str, np.ndarray]]
"""Of one view: its detections, and by label how its boxes fit the examples that were drawn in it."""


class Search:
    def __init__(self, engine: Engine, config: DetrVipConfig, viewer: Viewer, rescorer: Rescorer | None) -> None:
        self._engine, self._compact = engine, config.compact
        self.encoder = Encoder(engine, config, viewer)
        self.scorer = Scorer(engine, self.encoder, rescorer)
        self.scanner = Scanner(viewer, self.encoder, self.scorer)

    def run(
        self,
        seen: SeenImage,
        drawn: ClassList,
        stored: ClassList,
        threshold: float,
        region_4: np.ndarray = EVERYWHERE,
        named: Mapping[str, np.ndarray] = {},
        budget: TileBudget | None = None,
    ) -> tuple[Detections, bool]:
        """The detections, best first, and whether the image was too crowded for the network to find them all."""
        labels, parts, crowded = {*drawn.positives, *stored.positives, *named}, [], False
        budget = budget or TileBudget()
        negatives = [*drawn.negatives.items(), *stored.negatives.items()]
        by_name = [Target(label, prompt_E) for label, prompt_E in named.items()]
        by_name = [each for each in by_name if each.label not in drawn.positives and each.label not in stored.positives]
        for targets in [*self.groups(seen, targets_of(drawn, stored)), *self.groups(seen, by_name)]:
            # A negative whose label is not looked for says "none of these", whatever they are taken for.
            against = {
                target.label: [
                    each.vectors_NV for name, each in negatives if name == target.label or name not in labels
                ]
                for target in targets
            }
            zoom, by_tile, too_many = self.scanner.scan(
                seen, targets, region_4, partial(self._digest, threshold, against), budget
            )
            claimed = {
                tile: found.select(seams.claimed(tile, zoom, found.boxes_N4)) for tile, (found, _) in by_tile.items()
            }
            fits = [by_tile[tile][1] for tile in sorted(by_tile) if tile.level == zoom.level]
            parts.append(_as_the_user_draws(seams.join(claimed, Suppression(threshold)), targets, fits))
            crowded = crowded or too_many
        found = Detections.merge(parts)
        return found.select(centres_inside(found.boxes_N4, region_4[None])[:, 0]), crowded

    def groups(self, seen: SeenImage, targets: Sequence[Target]) -> list[list[Target]]:
        """The classes of each pass: every drawn one, and the others that the gate does not rule out."""
        targets = sorted(targets, key=lambda target: target.label)
        if not targets or not self._compact:  # the paper's gates lie deep inside the encoder
            return [targets] if targets else []
        prompts_KE = self.encoder.prompts(np.stack([target.prototype_V for target in targets]))
        presence_K = np.full(len(targets), np.inf)
        if gated := [index for index, target in enumerate(targets) if target.drawn is None]:
            presence_K[gated] = self._engine.presence(seen.maps, prompts_KE[gated])
        # The gate sees the whole image only, in which a class that needs tiles is too small to rule out.
        needs_tiles_K = [example_zoom(seen.pyramid, target).level > 0 for target in targets]
        kept = np.flatnonzero((sigmoid(presence_K) > LEAST_PRESENCE) | needs_tiles_K)
        plan = plan_passes(prompts_KE[kept][:, self.encoder.look], presence_K[kept])
        return [[targets[index] for index in kept[group]] for group in plan]

    def _digest(self, threshold: float, against: Mapping[str, list[np.ndarray]], one: Pass) -> Digest:
        found, fits = self.scorer.detections(one), {}
        for target in one.targets:
            own = found.select(found.labels_N == target.label)
            if len(drawn_M4 := target.drawn_M4[one.view.tile.holds(target.drawn_M4)]) and len(own.scores_N):
                fits[target.label] = box_fit.measure(drawn_M4, own.boxes_N4, own.scores_N)
        found = found.select(found.scores_N >= threshold)
        for target in one.targets:
            rows = np.flatnonzero(found.labels_N == target.label)
            if against[target.label] and len(rows):
                refused_M = self._refused(one, found.boxes_N4[rows], target, np.concatenate(against[target.label]))
                found = found.select(np.delete(np.arange(len(found.labels_N)), rows[refused_M]))
        return found, fits

    def _refused(self, one: Pass, boxes_M4: np.ndarray, target: Target, negatives_NV: np.ndarray) -> np.ndarray:
        """[M]: the boxes that, encoded like an example, are closest to a negative one."""
        found_MV, look = self.encoder.in_view(one.view, boxes_M4), self.encoder.look
        if target.examples is None:
            positive_M = found_MV[:, look] @ target.prototype_V[look] / np.linalg.norm(target.prototype_V[look])
        else:
            positive_M = self.encoder.nearest(found_MV, target.examples.vectors_NV)
        return self.encoder.nearest(found_MV, negatives_NV) >= positive_M


def targets_of(drawn: ClassList, stored: ClassList) -> list[Target]:
    own = [Target.of(label, examples, stored.positives.get(label)) for label, examples in drawn.positives.items()]
    rows = zip(stored.positives.items(), stored.prototypes_KV, strict=True)
    return own + [Target(label, mean_V, None, each) for (label, each), mean_V in rows if label not in drawn.positives]


def _as_the_user_draws(found: Detections, targets: Sequence[Target], fits: list[dict[str, np.ndarray]]) -> Detections:
    habits_N4, labels = np.zeros_like(found.boxes_N4), set(found.labels_N)
    for target in targets:
        if target.label in labels:
            measures = [each[target.label] for each in fits if target.label in each]
            measures += [target.stored.vectors_NV[:, FIT]] if target.stored else []
            habits_N4[found.labels_N == target.label] = box_fit.habit(np.concatenate([np.zeros((0, 5)), *measures]))
    return found._replace(boxes_N4=box_fit.apply(found.boxes_N4, habits_N4))
