"""Training INP-CC, in the loop that trains the detector."""

from pathlib import Path

import numpy as np
import torch

from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR
from lookalike.models.inp_cc.clip_network import ClipInpCc
from lookalike.models.inp_cc.config import InpCcConfig, PairDesign, Vocabulary
from lookalike.models.inp_cc.pair_network import PairInpCc
from lookalike.models.inp_cc.storage import save_interactions
from lookalike.models.towers.source import file_sha256
from lookalike.service.detection.detector import Detector
from lookalike.service.settings import Settings
from lookalike.service.text.words import Words
from lookalike.training.interactions.clip_batches import ClipBatches
from lookalike.training.interactions.clip_objective import ClipObjective
from lookalike.training.interactions.config import InteractionConfig
from lookalike.training.interactions.corpus import InteractionCorpus
from lookalike.training.interactions.descriptions import save_descriptions
from lookalike.training.interactions.pair_batches import PairBatches, proposals_by_image
from lookalike.training.interactions.pair_objective import PairObjective
from lookalike.training.interactions.prototypes import make_prototypes
from lookalike.training.loop import Loop, run

DESCRIPTIONS_FILE = "descriptions.json"
LEAST_EXAMPLES = 2
"""A class that the data shows less often may be a slip, and is left out of the default vocabulary."""


class InteractionTrainer(Loop):
    def __init__(self, config: InteractionConfig) -> None:
        self.corpus = corpus = InteractionCorpus(config)
        network = config.network_config()
        super().__init__(config, *(_pairs if network.design.kind == "pairs" else _clip)(corpus, network))

    def labels_fingerprint(self) -> str:
        return self.corpus.fingerprint()

    def is_frozen(self, key: str) -> bool:
        return key.startswith("model.tower.")

    def save_checkpoint(self, path: Path, name: str) -> None:
        calibration, is_clip = self.corpus.config.calibration, isinstance(self.objective, ClipObjective)
        if is_clip:
            self.objective.keep_classes()
        save_interactions(self.objective.model, path, name)
        if calibration.negatives in ("hard", "easy") and calibration.descriptions is None:
            save_descriptions(path.with_name(DESCRIPTIONS_FILE), self.corpus.classes, calibration)


def train_interactions(config: InteractionConfig, output: Path, resume: bool = False) -> Path:
    """Returns the path of the checkpoint."""
    return run(lambda: InteractionTrainer(config), output, resume)


def _vocabulary(corpus: InteractionCorpus, given: Vocabulary, objects: list[str] | None = None) -> Vocabulary:
    common = [each for each, count in sorted(corpus.counts.items()) if count >= LEAST_EXAMPLES]
    classes = given.classes or corpus.asked or common or sorted(corpus.counts)
    verbs = sorted({verb for verb, _ in [*corpus.classes, *([] if objects else classes)]})
    objects = objects or sorted({thing for _, thing in [*corpus.classes, *classes]})
    synonyms = {other: name for other, name in given.synonyms.items() if name in verbs or name in objects}
    return Vocabulary(classes=tuple(classes), verbs=tuple(verbs), objects=tuple(objects), synonyms=synonyms)


def _clip(corpus: InteractionCorpus, network: InpCcConfig) -> tuple[ClipObjective, ClipBatches]:
    config = corpus.config
    torch.manual_seed(config.seed)
    model = ClipInpCc(network.model_copy(update={"vocabulary": _vocabulary(corpus, network.vocabulary)}))
    if config.clip_weights is not None:
        model.tower.load_pretrained(config.clip_weights)
    return ClipObjective(model, config, corpus.classes), ClipBatches(corpus, model.design)


def _pairs(corpus: InteractionCorpus, network: InpCcConfig) -> tuple[PairObjective, PairBatches]:
    config, design = corpus.config, network.design
    assert isinstance(design, PairDesign)
    settings = Settings(
        host="localhost", model=config.detector, backbone_dir=config.backbone_dir, feature_cache_bytes=0
    )
    detector, words = Detector(settings), Words(settings)
    if not detector.network.compact:
        raise ValueError(f"detector: {config.detector} is not of the `small` preset, whose features this one reads")
    prototypes = make_prototypes(corpus, detector, design.look_width)
    vocabulary = _vocabulary(corpus, network.vocabulary, prototypes.names)
    of_detector = {
        "detector": file_sha256((config.detector or SHIPPED_DETECTOR) / CHECKPOINT_FILE),
        "prototype_width": detector.network.prompt_width,
        "detector_look_width": detector.network.appearance_width,
    }
    torch.manual_seed(config.seed)
    model = PairInpCc(
        network.model_copy(update={"vocabulary": vocabulary, "design": design.model_copy(update=of_detector)})
    )
    given = {
        "prototypes": prototypes.prompts_KE,
        "look_basis": prototypes.look_basis,
        "object_looks": prototypes.appearance_KA,
        "verb_words": np.stack([words.vector(verb) for verb in vocabulary.verbs]),
        "object_words": np.stack([words.vector(thing) for thing in vocabulary.objects]),
    }
    model.load_state_dict({name: torch.from_numpy(array) for name, array in given.items()}, strict=False)
    batches = PairBatches(corpus, proposals_by_image(corpus.images, detector, prototypes), vocabulary)
    return PairObjective(model, config.losses, corpus.unseen), batches
