"""python -m lookalike.training.rescoring MODEL_FOLDER LABELS[:SHARE[:WEIGHT]]...

Fits a rescorer into the model folder, on a few images of each set that the head never saw: of its held-out SHARE, if it
saw the rest. Also prints the figures by which the default threshold and suppression are chosen, each set being scored
by a rescorer fitted without it.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from lookalike.datasets.labels import LabelledSet, shuffle_key
from lookalike.datasets.sources import read_labels
from lookalike.models.checkpoint import RESCORER_FILE
from lookalike.models.rescoring.network import Rescorer
from lookalike.service.detection.config import DetectionConfig, Suppression
from lookalike.service.detection.detector import Detector
from lookalike.service.settings import Settings
from lookalike.training.rescoring.episodes import Episode, episodes
from lookalike.training.rescoring.figures import Answers
from lookalike.training.rescoring.fit import fit

FOLDS = 4
IMAGES_PER_WEIGHT = 8
MOST_TILES = 6
"""Of one image, so that a set of tiny objects costs little more than any other."""
THRESHOLDS = (0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
TRIED = {
    "duplicate_iou": (0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    "second_label_share": (0.0, 0.5, 1.0),
}


class Trial(NamedTuple):
    truth: LabelledSet
    weight: float
    episodes: list[Episode]


def run_trial(detector: Detector, source: str) -> Trial:
    path, *numbers = source.split(":")
    share, weight = [*map(float, numbers), 1.0, 1.0][:2]
    labelled = read_labels(Path(path), decode=False)
    unseen = labelled.hold_out(share)[1] if share < 1 else labelled
    images = sorted((image for image in unseen.images if image.labels), key=lambda image: shuffle_key(image.path.name))
    chosen = replace(unseen, images=images[: round(IMAGES_PER_WEIGHT * weight)])
    return Trial(chosen, weight, list(episodes(detector, chosen, chosen, np.random.default_rng(0))))


def with_few_tiles(model: Path) -> Detector:
    config = DetectionConfig.load(model)
    tiling = config.tiling.model_copy(update={"max_tiles": MOST_TILES})
    return Detector(Settings(model=model), config=config.model_copy(update={"tiling": tiling}))


def fit_to(trials: Sequence[Trial]) -> Rescorer:
    return fit([trial.episodes for trial in trials], [trial.weight for trial in trials])


def print_figures(
    trials: Sequence[Trial], rescorers: Sequence[Rescorer | None], choices: Sequence[DetectionConfig]
) -> None:
    generic, drawn = (
        [Answers.of(trial.truth, trial.episodes, kind, each) for trial, each in zip(trials, rescorers, strict=True)]
        for kind in ("visual-g", "visual-i")
    )
    for choice in choices:
        figures = [
            [g.average_precision(choice), i.average_precision(choice), g.f1(choice), i.count_error(choice)]
            for g, i in zip(generic, drawn, strict=True)
        ]
        print(choice.threshold, *dict(choice.suppression).values(), *np.mean(figures, 0).round(1), sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("sources", nargs="+")
    arguments = parser.parse_args()
    output = arguments.model / RESCORER_FILE
    if output.exists():
        parser.error(f"{output} exists; move it away first")
    detector = with_few_tiles(arguments.model)
    trials = [run_trial(detector, source) for source in tqdm(arguments.sources, unit="set", disable=None)]
    fit_to(trials).save(output)

    if len(trials) >= FOLDS:
        folds = [fit_to([trial for at, trial in enumerate(trials) if at % FOLDS != fold]) for fold in range(FOLDS)]
        print("threshold", *Suppression.model_fields, "Visual-G AP", "Visual-I AP", "F1", "count error", sep="\t")
        by_threshold = [DetectionConfig(threshold=threshold) for threshold in THRESHOLDS]
        rules = [Suppression(**{name: value}) for name, values in TRIED.items() for value in values]
        choices = by_threshold + [DetectionConfig(suppression=each) for each in rules]
        print_figures(trials, [folds[at % FOLDS] for at in range(len(trials))], choices)
        print("Without a rescorer:")
        print_figures(trials, [None] * len(trials), by_threshold)


if __name__ == "__main__":
    main()
