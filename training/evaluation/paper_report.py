"""The results of the paper's protocols, for people and for programs."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path

from lookalike.training.evaluation.paper import Results
from lookalike.training.evaluation.plots import plot_similarity, plot_tsne

FORMAT_VERSION = 1

log = logging.getLogger(__name__)


def as_table(results: Results) -> str:
    rows = [" " * 20 + "".join(f"{measure:>7}" for measure in next(iter(results.precision.values())))]
    for protocol, figures in results.precision.items():
        rows.append(f"{protocol:20}" + "".join(f"{figure:7.1f}" for figure in figures.values()))
    for part, ratio in results.iisr.items():
        rows.append(f"{'IISR of ' + part:20}" + ("  undefined" if ratio is None else f"{ratio:7.2f}"))
    return "\n".join(rows)


def write_report(results: Results, settings: Mapping[str, object], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    scores = {"format_version": FORMAT_VERSION, "settings": settings, **results.precision, "IISR": results.iisr}
    (folder / "scores.json").write_text(json.dumps(scores, indent=2) + "\n", "utf-8")
    for part, prompts in results.prompts.items():
        if sum(map(len, prompts.values())) < 2:
            log.warning("There is only one prompt, so nothing to plot")
            return
        for name, plot in (("tsne", plot_tsne), ("similarity", plot_similarity)):
            plot(prompts, f"the prompts' {part}").savefig(folder / f"{name}-{part}.png", dpi=120)
