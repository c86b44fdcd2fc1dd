"""A model folder, opened: all that the pipeline's stages need of it. Not thread-safe."""

import numpy as np

from lookalike.models.checkpoint import DETECTION_FILE, RESCORER_FILE, SHIPPED_DETECTOR
from lookalike.models.corrections.rule import Corrector
from lookalike.models.detr_vip.config import SIZE_WIDTH, Dinov2Tower
from lookalike.models.rescoring.network import Rescorer
from lookalike.service.backends.engine import open_engine
from lookalike.service.detection.config import DetectionConfig
from lookalike.service.detection.crops import CropDescriber, TowerCrops
from lookalike.service.detection.embeddings import EMBEDDING_FORMAT, Embeddings
from lookalike.service.detection.images import ImageEncoder
from lookalike.service.runtime.model_cache import digest, read_model
from lookalike.service.runtime.sized_cache import SizedCache
from lookalike.service.settings import Settings
from lookalike.service.text.class_names import ClassNames
from lookalike.service.text.tower import Tower
from lookalike.service.text.words import Words


class Detector:
    def __init__(self, settings: Settings, *, waits: bool = True, config: DetectionConfig | None = None) -> None:
        """`waits` says whether a call waits for a model that is being fetched, or is refused.

        `config` replaces the model folder's own.
        """
        model = read_model(settings.model or SHIPPED_DETECTOR)
        self.name, self.network = model.header.name, model.header.config
        self.config = config or DetectionConfig.load(model.source)
        self.engine = open_engine(settings, model)
        self.images = ImageEncoder(self.engine, self.network, self.config.tiling, settings)
        self.results = SizedCache(settings.feature_cache_bytes // 2)
        """Recent scans, candidates, crops, patches and classifiers."""
        # A detector on another tower does without the classifiers, rather than needing two towers.
        is_small = isinstance(tower := self.network.tower, Dinov2Tower) and tower.sha256 == Dinov2Tower().sha256
        self.crops = CropDescriber(settings, self.results) if is_small else None
        self.words = Words(settings)
        self.tower = Tower(settings, waits=waits)
        self.thing_crops = TowerCrops(settings, self.results, self.tower, self.config.naming.widening)
        self.people_crops = TowerCrops(settings, self.results, self.tower)
        self.class_names = ClassNames(model.source, self.words)

        rescorer_file = model.source / RESCORER_FILE
        self.rescorer = Rescorer.load(rescorer_file) if rescorer_file.exists() else None
        self.corrector = Corrector.load()
        self.default_threshold = self.config.threshold if self.rescorer else self.config.head_threshold
        optional_files = [file for file in (rescorer_file, model.source / DETECTION_FILE) if file.exists()]
        crops = self.crops and self.crops.fingerprint
        self.fingerprint = digest(f"{self.engine.fingerprint}-{crops}-{EMBEDDING_FORMAT}", *optional_files)

    def to_prompts(self, embeddings: Embeddings, sizes_K3: np.ndarray | None = None) -> np.ndarray:
        """[K, E], as the network takes them. Sizes say something only on the examples' own image."""
        appearance_KA = embeddings.appearance_NA[:, : self.network.appearance_width]
        sizes_K3 = np.zeros((embeddings.size, SIZE_WIDTH)) if sizes_K3 is None else sizes_K3
        return np.concatenate([embeddings.semantic_ND, appearance_KA, sizes_K3], 1, dtype=np.float32)

    def from_prompts(self, prompts_NE: np.ndarray, traits_NR: np.ndarray, boxes_N4: np.ndarray) -> Embeddings:
        semantic_ND, appearance_NA, _ = np.split(prompts_NE, [self.network.width, -SIZE_WIDTH], 1)
        appearance_NA = appearance_NA if self.network.compact else semantic_ND
        no_fits = (np.zeros((len(boxes_N4), width), np.float32) for width in (4, 1))
        return Embeddings(semantic_ND, appearance_NA, traits_NR, boxes_N4.astype(np.float32), *no_fits)
