"""Detection by example on one image: from a file and boxes in pixels to the reply. Not thread-safe."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from cachetools import LRUCache
from PIL import Image

from lookalike.models.checkpoint import SHIPPED_DETECTOR
from lookalike.models.rescoring.network import RESCORER_FILE, Rescorer
from lookalike.models.rescoring.traits import TraitMeter
from lookalike.service.classes import ClassList
from lookalike.service.decoding import decode_aside
from lookalike.service.detections import Detections
from lookalike.service.engine import OnnxEngine
from lookalike.service.errors import InvalidRequest
from lookalike.service.geometry import input_pixels, input_size_wh, to_pixels
from lookalike.service.images import Picture, read_picture
from lookalike.service.messages import Detection, DetectRequest, DetectResponse, Example, StoredExample
from lookalike.service.metrics import count_lookup
from lookalike.service.model_cache import prepare_model
from lookalike.service.search import VECTOR_FORMAT, Search, SeenImage
from lookalike.service.settings import Settings

DEFAULT_MAX_DETECTIONS = 10_000


class Detector:
    def __init__(self, settings: Settings) -> None:
        model = prepare_model(
            settings.model or SHIPPED_DETECTOR,
            settings.cache_dir,
            int8=settings.precision == "int8",
            backbone_dir=settings.backbone_dir,
        )
        self.name, self.config = model.header.name, model.header.config
        self.fingerprint = f"{model.fingerprint}-{VECTOR_FORMAT}"
        self.engine = OnnxEngine(model.folder, settings.threads)
        rescorer_file = model.source / RESCORER_FILE
        self.search = Search(
            self.engine, self.config, Rescorer.load(rescorer_file) if rescorer_file.exists() else None
        )
        self.default_threshold = self.search.default_threshold
        self._max_pixels = settings.max_image_pixels
        self._seen: LRUCache[str, SeenImage] = LRUCache(settings.feature_cache_bytes, lambda seen: seen.nbytes)

    def see(self, data: bytes, field: str = "") -> SeenImage:
        """The features of an image file, from the cache if these bytes were seen lately."""
        sha256 = hashlib.sha256(data).hexdigest()
        count_lookup("features", hit=sha256 in self._seen)
        if seen := self._seen.get(sha256):
            return seen
        try:
            resized, width, height, has_more_frames = decode_aside(data, self._max_pixels, lambda: self._decode(data))
        except InvalidRequest as error:
            raise type(error)(f"{field}image: {error}") from error
        maps = self.engine.encode_image(np.asarray(resized))
        seen = SeenImage(sha256, width, height, has_more_frames, maps, TraitMeter(resized))
        if seen.nbytes <= self._seen.maxsize:
            self._seen[sha256] = seen
        return seen

    def _decode(self, data: bytes) -> Picture:
        """At the size that the network sees. Runs while other requests have the detector, so it changes nothing."""
        picture = read_picture(data, self._max_pixels, input_pixels(self.config)[1])
        size_wh = input_size_wh(picture.width, picture.height, self.config)
        return picture._replace(pixels=picture.pixels.resize(size_wh, Image.Resampling.BILINEAR, reducing_gap=3))

    def embed(self, seen: SeenImage, examples: Sequence[Example | StoredExample], field: str = "") -> np.ndarray:
        """One vector for each example."""
        return self.search.embed(seen, examples, field)

    def likeness(self, a_MV: np.ndarray, b_NV: np.ndarray) -> np.ndarray:
        return self.search.likeness(a_MV, b_NV)

    def find(self, seen: SeenImage, drawn: ClassList, stored: ClassList, threshold: float) -> tuple[Detections, bool]:
        return self.search.run(seen, drawn, stored, threshold)

    def detect(
        self,
        request: DetectRequest,
        stored: ClassList,
        *,
        thresholds: Mapping[str, float] = {},
        named: Mapping[str, np.ndarray] = {},
    ) -> DetectResponse:
        seen, examples = self.see(request.image), request.examples or []
        drawn = ClassList.of(examples, self.embed(seen, examples))
        threshold = self.search.default_threshold if request.threshold is None else request.threshold
        limit = request.max_detections or DEFAULT_MAX_DETECTIONS
        found, crowded = self.search.run(seen, drawn, stored, threshold)

        warnings, over_limit = [], len(found.scores_N) > limit
        if over_limit:
            warnings.append(f"{len(found.scores_N)} objects were found, and max_detections keeps the best {limit}")
        if crowded:
            warnings.append(
                f"the image is crowded and the model weighs {self.config.queries} boxes at a time, so the counts "
                "may be too low; send it in parts"
            )
        if seen.has_more_frames:
            warnings.append("the file has several frames or pages, and only the first was read")

        boxes_N4, scores_N, labels_N = found.select(slice(limit))
        boxes = to_pixels(boxes_N4, seen.width, seen.height)
        return DetectResponse(
            width=seen.width,
            height=seen.height,
            detections=[
                Detection(label=label, score=score, box=box)
                for label, score, box in zip(labels_N, scores_N.tolist(), boxes, strict=True)
            ],
            counts=dict.fromkeys(sorted({*drawn.positives, *stored.positives}), 0) | Counter(labels_N),
            truncated=over_limit or crowded,
            warnings=warnings,
            model=self.name,
            threshold=threshold,
            prompt_set_version=None,
        )
