"""The ablation of the DETR-ViP paper, shrunk until one CPU core trains a row in about a minute.

    python benchmarks/ablation.py DATA [--steps N]

DATA is a labelled folder. A fifth of it is held out for scoring. Prints a Markdown table.
"""

import argparse
import time
from pathlib import Path

from lookalike.datasets.sources import read_labels
from lookalike.training.config import TrainingConfig, merged
from lookalike.training.data.corpus import Corpus
from lookalike.training.evaluation.paper import Evaluator
from lookalike.training.tower_cache import TowerCache
from lookalike.training.trainer import Trainer

BASELINE = {
    "preset": "small",
    "network": {"width": 64, "heads": 4, "ffn_width": 128, "prompt_layers": 1, "decoder_layers": 2, "queries": 40}
    | {"image_side": 204, "encoder_fusion": "none", "decoder_fusion": "none"},
    "batch_size": 8,
    "workers": 0,
    "augmentation": {"scales": [1], "flip": 0, "crop": 0},  # so that the tower sees each image once
    "prompting": {"global_integration": False, "most_examples": 4},
    "losses": {"alignment": 0, "distillation": 0, "dense_boxes": 1, "denoising_boxes": 12},
    "optimiser": {"kind": "muon", "learning_rate": 3e-3, "clip_norm": 1, "warmup_steps": 20, "decay": "linear"},
    "text": {"library": "transformers", "name": "sentence-transformers/all-MiniLM-L6-v2"},
}

ROWS = [
    ("VIS-GDINO", {}, True),
    ("+ text alignment", {"losses": {"alignment": 1}}, True),
    ("+ global integration", {"prompting": {"global_integration": True}}, True),
    ("+ relation distillation", {"losses": {"distillation": 10}}, True),
    ("(with full encoder fusion)", {"network": {"encoder_fusion": "full"}}, False),
    ("+ selective encoder fusion", {"network": {"encoder_fusion": "selective"}}, True),
    ("(with full decoder fusion)", {"network": {"decoder_fusion": "full"}}, False),
    ("+ selective decoder fusion", {"network": {"decoder_fusion": "selective"}}, True),
    ("(contrastive for distillation)", {"losses": {"distillation": 0, "contrastive": 1}}, False),
    ("(another seed)", {"seed": 1}, False),
]
"""A name, a change, and whether the rows below keep it."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=250)
    arguments = parser.parse_args()

    support, test = read_labels(arguments.data).hold_out(0.2)
    corpus, cache = Corpus([support], [1]), TowerCache(gigabytes=4)
    kept = merged(BASELINE, {"data": [{"labels": arguments.data}], "steps": arguments.steps})
    print("| | Visual-G, 1-shot | Visual-G, 16-shot | Visual-I | IISR | CPU seconds |\n|---|---|---|---|---|---|")
    for name, change, keep in ROWS:
        started, fields = time.process_time(), merged(kept, change)
        trainer = Trainer(TrainingConfig.model_validate(fields), corpus, cache)
        for _ in trainer.steps():
            pass
        results = Evaluator(trainer.objective.model, cache=cache).run(support, test, shots=[1, 16])
        scores, ratio = " | ".join(f"{each['AP']:.1f}" for each in results.precision.values()), results.iisr["semantic"]
        iisr = "undefined" if ratio is None else f"{ratio:.2f}"
        print(f"| {name} | {scores} | {iisr} | {time.process_time() - started:.0f} |", flush=True)
        kept = fields if keep else kept


if __name__ == "__main__":
    main()
