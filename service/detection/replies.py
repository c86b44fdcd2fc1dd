"""From detections to the reply: thresholds, the limit, counts and warnings."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.geometry import to_pixels
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.prompts import Prompts
from lookalike.service.schema.messages import Detection, DetectRequest, DetectResponse

DEFAULT_MAX_DETECTIONS = 10_000


class Thresholds(NamedTuple):
    common: float
    by_label: Mapping[str, float] = {}

    def for_request(self, request: DetectRequest) -> Thresholds:
        """A request's own threshold holds for every class."""
        return self if request.threshold is None else Thresholds(request.threshold)

    def of(self, found: Detections) -> np.ndarray:
        return np.array([self.by_label.get(label, self.common) for label in found.labels_N], float)

    @property
    def lowest(self) -> float:
        return min([self.common, *self.by_label.values()])


def build_reply(
    detector: Detector,
    request: DetectRequest,
    image: EncodedImage,
    prompts: Prompts,
    found: Detections,
    crowded: bool,
    thresholds: Thresholds,
) -> DetectResponse:
    found = found.select(found.scores_N >= thresholds.of(found))
    limit, warnings = request.max_detections or DEFAULT_MAX_DETECTIONS, []
    if len(found.scores_N) > limit:
        warnings.append(f"{len(found.scores_N)} objects were found, and max_detections keeps the best {limit}")
    if crowded:
        warnings.append(
            "the image is crowded even at the closest zoom that was allowed, and the model weighs "
            f"{detector.network.queries} boxes at a time, so the counts may be too low; send a sharper picture, "
            "a part of it, or fewer classes"
        )
    boxes_N4, scores_N, labels_N = found.select(slice(limit))
    rows = zip(labels_N, scores_N.tolist(), to_pixels(boxes_N4, image.width, image.height), strict=True)
    looked_for = [*(target.label for target in prompts.targets), *prompts.open_names]
    return DetectResponse(
        width=image.width,
        height=image.height,
        detections=[Detection(label=label, score=score, box=box) for label, score, box in rows],
        counts=dict.fromkeys(looked_for, 0) | Counter(labels_N),
        truncated=bool(warnings),
        warnings=warnings + image.warnings,
        model=detector.name,
        threshold=thresholds.common,
        thresholds=dict(thresholds.by_label),
        prompt_set_version=None,
        open_classes=list(prompts.open_names),
    )
