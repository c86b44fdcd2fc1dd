"""python -m lookalike.training.derived LABELS OUTPUT COUNT [--seed SEED]"""

import argparse
from pathlib import Path

import numpy as np

from lookalike.datasets.sources import read_labels
from lookalike.training.derived.coco_writer import write_coco
from lookalike.training.derived.pasted import pasted_scenes

parser = argparse.ArgumentParser(description="Make a COCO folder of invented objects from a labelled set's photos.")
parser.add_argument("labels", type=Path, help="the labelled set")
parser.add_argument("output", type=Path, help="a new folder")
parser.add_argument("count", type=int, help="how many images to make")
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
source = read_labels(arguments.labels, "train", None, None, False)
write_coco(pasted_scenes(source.images, arguments.count, np.random.default_rng(arguments.seed)), arguments.output)
