"""A whole run of fine-tuning: train, calibrate, make the run's folder one that can be served, and compare."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from lookalike.datasets.labels import LabelledSet, shuffle_key
from lookalike.datasets.problems import FileError
from lookalike.datasets.sources import read_labels
from lookalike.export.stages import STAGES, graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE, COMPANION_FILES
from lookalike.service.settings import Settings
from lookalike.training.calibration.folder import calibrate, with_graphs
from lookalike.training.config import Source, TrainingConfig, checkpoint_path
from lookalike.training.data.corpus import Corpus
from lookalike.training.data.held_out import Parts
from lookalike.training.evaluation.scores import Scores, headline
from lookalike.training.evaluation.served import ask, scratch_client, scratch_set, support_examples
from lookalike.training.loop import run
from lookalike.training.ranks import is_first_process
from lookalike.training.trainer import Trainer

FEWEST_SCORED, MOST_SCORED, ENOUGH_BOXES = 8, 32, 500
"""Crowded images take longest to score, and fewer of them give as sure a figure."""
FEATURE_CACHE_BYTES = 2**30
"""Each image is asked about several times, and the service's default would not hold the tiles of one."""

log = logging.getLogger(__name__)


def fine_tune(config: TrainingConfig, output: Path, resume: bool = False, settings: Mapping[str, Any] = {}) -> str:
    """Returns the scores before and after, as text. `settings` are those of `lookalike serve`."""
    backbone = config.model_dump(include={"backbone_dir"}, exclude_none=True)
    settings = {"feature_cache_bytes": FEATURE_CACHE_BYTES, **settings, **backbone}
    checked_settings = Settings(host="localhost", **settings)
    corpus = cache(lambda: Corpus.read(config.data, config.calibration_images))
    checkpoint = run(lambda: Trainer(config, corpus()), output, resume)
    if not is_first_process():
        return ""
    sets = corpus().calibration_sets
    for parts in (parts for parts in sets if not parts.held_out.images):
        log.warning(
            "%s has no image to spare, so the threshold is set on images that were trained on, and may be too high",
            parts.trained.source,
        )

    with tempfile.TemporaryDirectory(dir=output, ignore_cleanup_errors=True) as scratch:
        tuned, start = Path(scratch, "tuned"), _model_folder(config, Path(scratch, "start"))
        with_graphs(checkpoint, tuned, config.backbone_dir)
        calibrate(tuned, start, sets, checked_settings)
        # The graphs go last, since without them the folder cannot be served half calibrated.
        for file in [*(tuned / name for name in COMPANION_FILES), *(graph_path(tuned, stage) for stage in STAGES)]:
            if file.exists():
                file.replace(output / file.name)
        log.info("Serve it with `lookalike serve --model %s`", output)
        return "\n\n".join(_compared(*each, start, output, settings) for each in zip(config.data, sets, strict=True))


def _model_folder(config: TrainingConfig, otherwise: Path) -> Path:
    """Of the model that the run started from."""
    checkpoint = checkpoint_path(config.start_from)
    if checkpoint.name == CHECKPOINT_FILE and all(graph_path(checkpoint.parent, stage).exists() for stage in STAGES):
        return checkpoint.parent
    with_graphs(checkpoint, otherwise, config.backbone_dir)
    return otherwise


def _compared(source: Source, parts: Parts, start: Path, tuned: Path, settings: Mapping[str, Any]) -> str:
    test, caveat = _validation_split(source, parts), ""
    if not test.images:
        test, caveat = parts.held_out, ", which set the threshold. For a surer figure, use --holdout or a val split"
    if not test.images:
        return f"{source.labels} has no image left to score on"
    examples, columns = support_examples(parts.trained, test), {}
    for title, model in {"Before": start, "After": tuned}.items():
        with scratch_client(None, {**settings, "model": model}) as client, scratch_set(client, examples) as name:
            columns[title] = Scores.of(ask(client, name, test))
    return f"On {len(test.images)} images of {test.source.name} that were not trained on{caveat}:\n{headline(columns)}"


def _validation_split(source: Source, parts: Parts) -> LabelledSet:
    """What `lookalike eval` would score, shuffled. It has no images if there is none, or if they have no box."""
    nothing = replace(parts.trained, images=[])
    try:
        test = read_labels(source.labels, "train" if source.holdout else "test", source.images, source.label_map, False)
    except FileError as error:
        log.warning("Its validation split is not scored: %s", error)
        return nothing
    test = test.without(parts.trained).without(parts.held_out)
    images = sorted(test.images, key=lambda image: shuffle_key(image.path.name))[:MOST_SCORED]
    too_few = sum(boxes < ENOUGH_BOXES for boxes in accumulate(len(image.labels) for image in images))
    images = images[: max(too_few + 1, FEWEST_SCORED)]
    return replace(test, images=images) if any(image.labels for image in images) else nothing
