"""python -m lookalike.training.corrections LABELS[:PHOTOS]... [--model FOLDER] [--episodes FOLDER] [--start FILE]

Fits the weights by which corrections move scores, and writes them into the package. Sets that the detector has not
seen suit best, with class names that say what things are. Also prints each set's figures under weights that were
fitted without it.
"""

import argparse
import pickle
from collections.abc import Container
from pathlib import Path

import numpy as np
from tqdm import tqdm

from lookalike.datasets.sources import read_labels
from lookalike.models.corrections.rule import SHIPPED_CORRECTOR, Corrector
from lookalike.service.detection.detector import Detector
from lookalike.service.runtime.model_cache import digest
from lookalike.service.settings import Settings
from lookalike.training.corrections.episodes import episodes, named_episodes
from lookalike.training.corrections.fit import Recipe, first_guess, fit
from lookalike.training.corrections.simulation import Figures, Task, figures

FOLDS, PHOTOS = 3, 6


def tasks_of(detector: Detector, source: str, folder: Path | None) -> list[Task]:
    path, _, photos = source.rpartition(":") if source.rpartition(":")[2].isdigit() else (source, "", PHOTOS)
    kept = folder and folder / f"{digest(detector.fingerprint, source)}.pickle"
    if kept and kept.exists():
        found = pickle.loads(kept.read_bytes())
    else:
        labelled = read_labels(Path(path), decode=False)
        found = [*episodes(detector, labelled, int(photos)), *named_episodes(detector, labelled, int(photos))]
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(pickle.dumps(found))
    return [Task(episode) for episode in found if len(episode.scores_N)]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--episodes", type=Path, help="keeps the network's answers, as pickles, for the next run")
    parser.add_argument("--start", type=Path, help="weights to start from, in place of a guess")
    parser.add_argument("--updates", type=int, default=Recipe().updates, help="of the weights, in each round")
    parser.add_argument("--output", type=Path, default=SHIPPED_CORRECTOR)
    arguments = parser.parse_args()
    detector = Detector(Settings(model=arguments.model))
    sources = tqdm(arguments.sources, unit="set", disable=None)
    sets = {source: tasks for source in sources if (tasks := tasks_of(detector, source, arguments.episodes))}
    if not sets:
        parser.error("no set has two images with several objects of one class")
    start = Corrector.load(arguments.start) if arguments.start else first_guess()

    def fit_without(left_out: Container[str]) -> Corrector:
        kept = [tasks for name, tasks in sets.items() if name not in left_out]
        return fit(kept, start, Recipe(updates=arguments.updates))

    fitted = fit_without(())
    if len(sets) >= FOLDS:
        rows: dict[str, np.ndarray] = {}
        for left_out in (list(sets)[fold::FOLDS] for fold in range(FOLDS)):
            rule = fit_without(left_out)
            rows |= {source: np.array(figures(sets[source], rule.shifts)) for source in left_out}
        print(*Figures._fields, "set", sep="\t")
        for name, row in [*rows.items(), ("mean", np.mean(list(rows.values()), 0))]:
            print(*np.round(row, 1), name, sep="\t")
    fitted.save(arguments.output)  # last, since it may replace the start


if __name__ == "__main__":
    main()
