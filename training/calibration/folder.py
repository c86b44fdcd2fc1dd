"""From a fine-tuned checkpoint to a model folder, with its rescorer, its rules and its class names."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lookalike.export.folder import export_folder
from lookalike.export.stages import STAGES, graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE, NAMES_FILE, RESCORER_FILE, SHIPPED_DETECTOR, read_header
from lookalike.models.rescoring.network import Rescorer
from lookalike.service.detection.config import DetectionConfig
from lookalike.service.detection.detector import Detector
from lookalike.service.settings import Settings
from lookalike.training.calibration.names import class_names
from lookalike.training.calibration.rescorer import refit
from lookalike.training.calibration.thresholds import best_threshold
from lookalike.training.calibration.zoom import for_head, tilings_to_try, without_tiles
from lookalike.training.data.held_out import Parts
from lookalike.training.rescoring.episodes import Episode, episodes
from lookalike.training.rescoring.figures import Answers

AP_FOR_TWICE_THE_TILES = 3
"""What a closer zoom must gain for each doubling of the time."""

log = logging.getLogger(__name__)


class Trial(NamedTuple):
    """The held-out images under one choice of rules."""

    detector: Detector
    rescorer: Rescorer
    answers: list[Answers]
    passes: int

    @property
    def precision(self) -> float:
        return float(np.mean([each.average_precision(self.detector.config) for each in self.answers]))

    @property
    def merit(self) -> float:
        return float(self.precision - AP_FOR_TWICE_THE_TILES * np.log2(max(self.passes, 1)))


def with_graphs(checkpoint: Path, folder: Path, backbone_dir: Path | None) -> None:
    """Makes `folder` a model folder. The shipped graphs hold no weights, so they serve any head of their design."""
    if read_header(checkpoint).config != read_header(SHIPPED_DETECTOR / CHECKPOINT_FILE).config:
        export_folder(checkpoint, folder, backbone_dir=backbone_dir, embed_weights=False)
        return
    folder.mkdir()
    shutil.copyfile(checkpoint, folder / CHECKPOINT_FILE)
    for stage in STAGES:
        shutil.copyfile(graph_path(SHIPPED_DETECTOR, stage), graph_path(folder, stage))


def calibrate(folder: Path, start: Path, sets: Sequence[Parts], settings: Settings) -> None:
    """`start` is the model folder that training began from."""
    settings = settings.model_copy(update={"model": folder})
    # The cues name no class, so the shipped rescorer is a fair start for any head.
    prior = Rescorer.load((start if (start / RESCORER_FILE).exists() else SHIPPED_DETECTOR) / RESCORER_FILE)

    def trial(config: DetectionConfig) -> Trial:
        detector = Detector(settings, config=config)
        by_set = _episodes(detector, sets)
        rescorer = refit(prior, by_set)
        passes = sum(len(scan) for of_set in by_set for each in of_set for scan in each.scans)
        result = Trial(detector, rescorer, _answers(sets, by_set, rescorer), passes)
        log.info("Zooming to %d pixels: %.1f AP in %d passes", config.tiling.good_pixels, result.precision, passes)
        return result

    log.info("Calibrating on %d images", sum(len(each.checked.images) for each in sets))
    inherited = DetectionConfig.load(start)
    detector = Detector(settings, config=without_tiles(inherited))
    network, overviews = detector.network, _episodes(detector, sets)
    head_threshold = best_threshold(_answers(sets, overviews, None), inherited, inherited.head_threshold)
    config = for_head(inherited, head_threshold, sets, overviews, network.queries)

    tilings = tilings_to_try(config.tiling, sets, network)
    best = max((trial(config.model_copy(update={"tiling": each})) for each in tilings), key=lambda each: each.merit)
    config = best.detector.config
    threshold = best_threshold(best.answers, config, inherited.threshold)
    best.rescorer.save(folder / RESCORER_FILE)
    config.model_copy(update={"threshold": threshold}).save(folder)
    class_names(best.detector, start, [each.trained for each in sets]).save(folder / NAMES_FILE)
    log.info("The threshold is %.2f, and a zoom shows objects at %d pixels", threshold, config.tiling.good_pixels)


def _episodes(detector: Detector, sets: Sequence[Parts]) -> list[list[Episode]]:
    rng = np.random.default_rng(0)
    return [list(episodes(detector, each.trained, each.checked, rng, enlarge_some=False)) for each in sets]


def _answers(sets: Sequence[Parts], by_set: Sequence[Sequence[Episode]], rescorer: Rescorer | None) -> list[Answers]:
    return [
        Answers.of(each.checked, of_set, kind, rescorer)
        for each, of_set in zip(sets, by_set, strict=True)
        for kind in ("visual-g", "visual-i")
    ]
