"""python -m lookalike.training.class_names INTERACTION_CHECKPOINT MODEL_FOLDER

Gives a detector the object names of a `small` interaction model that was trained on it.
"""

import argparse
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from lookalike.models.checkpoint import CHECKPOINT_FILE, NAMES_FILE, checkpoint_file, read_interaction_header
from lookalike.models.class_names import NamedPrompts
from lookalike.models.towers.source import file_sha256


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("interactions", type=Path)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    file = checkpoint_file(arguments.interactions)
    config, tensors = read_interaction_header(file).config, load_file(file)
    if config.design.kind != "pairs" or config.design.detector != file_sha256(arguments.model / CHECKPOINT_FILE):
        parser.error(f"{file} is not a `small` model that was trained on {arguments.model}")
    names = list(config.vocabulary.objects)
    synonyms = {other: name for other, name in config.vocabulary.synonyms.items() if name in names}
    arrays = (tensors[name].astype(np.float32) for name in ("prototypes", "object_words"))
    NamedPrompts(names, synonyms, *arrays).save(arguments.model / NAMES_FILE)


if __name__ == "__main__":
    main()
