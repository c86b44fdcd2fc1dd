"""python -m lookalike.training.derived {close-ups,pasted} LABELS OUTPUT COUNT"""

import argparse
from pathlib import Path

import numpy as np

from lookalike.datasets.sources import read_labels
from lookalike.training.derived.close_ups import close_ups
from lookalike.training.derived.coco_writer import write_coco
from lookalike.training.derived.pasted import pasted_scenes

MAKERS = {"close-ups": close_ups, "pasted": pasted_scenes}

parser = argparse.ArgumentParser(description="Make a COCO folder from a labelled set.")
parser.add_argument("kind", choices=MAKERS)
parser.add_argument("labels", type=Path, help="the labelled set")
parser.add_argument("output", type=Path, help="a new folder")
parser.add_argument("count", type=int, help="how many images to make")
arguments = parser.parse_args()
source = read_labels(arguments.labels, "train", None, None, False)
write_coco(MAKERS[arguments.kind](source.images, arguments.count, np.random.default_rng(0)), arguments.output)
