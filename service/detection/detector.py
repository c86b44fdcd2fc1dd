"""Detection by example on one image: from a file and boxes in pixels to the reply. Not thread-safe."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from lookalike.models.checkpoint import SHIPPED_DETECTOR
from lookalike.models.rescoring.network import RESCORER_FILE, Rescorer
from lookalike.service.backends.engine import open_engine
from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.geometry import to_fractions, to_pixels
from lookalike.service.detection.search import EVERYWHERE, Search
from lookalike.service.detection.vectors import VECTOR_FORMAT
from lookalike.service.detection.views import SeenImage, Viewer
from lookalike.service.runtime.model_cache import digest, read_model
from lookalike.service.schema.messages import Detection, DetectRequest, DetectResponse, Example, StoredExample
from lookalike.service.settings import Settings

DEFAULT_MAX_DETECTIONS = 10_000


class Detector:
    def __init__(self, settings: Settings) -> None:
        model = read_model(settings.model or SHIPPED_DETECTOR)
        self.name, self.config = model.header.name, model.header.config
        self.engine = open_engine(settings, model)
        rescorer_file = model.source / RESCORER_FILE
        rescorer = Rescorer.load(rescorer_file) if rescorer_file.exists() else None
        self.fingerprint = digest(f"{self.engine.fingerprint}-{VECTOR_FORMAT}", *[rescorer_file] * bool(rescorer))
        self.viewer = viewer = Viewer(self.engine, self.config, settings)
        self.search = Search(self.engine, self.config, viewer, rescorer)
        self.see, self.find, self.likeness = viewer.see, self.search.run, self.search.encoder.likeness
        self.default_threshold = self.search.scorer.default_threshold

    def embed(self, seen: SeenImage, examples: Sequence[Example | StoredExample], field: str = "") -> np.ndarray:
        """One vector for each example. `field` goes before the name of a box that is refused."""
        return self.search.encoder.embed(seen, examples, field, with_fit=False)

    def embed_to_store(
        self, seen: SeenImage, examples: Sequence[Example | StoredExample], field: str = ""
    ) -> np.ndarray:
        """As `embed`, with what a search of the examples' own image would tell."""
        return self.search.encoder.embed(seen, examples, field, with_fit=True)

    @staticmethod
    def own_scores(vectors_NV: np.ndarray) -> np.ndarray:
        """[N]: for vectors to store, the network's score for the object in each one's box. 0 if it found none."""
        return vectors_NV[:, -1]

    def detect(
        self,
        request: DetectRequest,
        stored: ClassList,
        *,
        seen: SeenImage | None = None,
        vectors: np.ndarray | None = None,
        thresholds: Mapping[str, float] = {},
        named: Mapping[str, np.ndarray] = {},
    ) -> DetectResponse:
        """`thresholds` are by label, and `named` has a prompt for each class that is known by name alone."""
        seen, examples = seen or self.see(request.image), request.examples or []
        drawn = ClassList.of(examples, self.embed(seen, examples) if vectors is None else vectors)
        region_4 = EVERYWHERE
        if request.region is not None:
            (region_4,) = to_fractions([request.region], seen.width, seen.height, "region")
        threshold = self.default_threshold if request.threshold is None else request.threshold
        limit = request.max_detections or DEFAULT_MAX_DETECTIONS
        found, crowded = self.find(seen, drawn, stored, min([threshold, *thresholds.values()]), region_4, named)
        found = found.select(found.scores_N >= [thresholds.get(label, threshold) for label in found.labels_N])

        warnings, over_limit = [], len(found.scores_N) > limit
        if over_limit:
            warnings.append(f"{len(found.scores_N)} objects were found, and max_detections keeps the best {limit}")
        if crowded:
            warnings.append(
                "the image is crowded even at the closest zoom that was allowed, and the model weighs "
                f"{self.config.queries} boxes at a time, so the counts may be too low; send a sharper picture, "
                "a part of it, or fewer classes"
            )

        boxes_N4, scores_N, labels_N = found.select(slice(limit))
        boxes = to_pixels(boxes_N4, seen.width, seen.height)
        return DetectResponse(
            width=seen.width,
            height=seen.height,
            detections=[
                Detection(label=label, score=score, box=box)
                for label, score, box in zip(labels_N, scores_N.tolist(), boxes, strict=True)
            ],
            counts=dict.fromkeys(sorted({*drawn.positives, *stored.positives, *named}), 0) | Counter(labels_N),
            truncated=over_limit or crowded,
            warnings=warnings + seen.warnings,
            model=self.name,
            threshold=threshold,
            prompt_set_version=None,
        )
