"""python -m lookalike.training.blend BEFORE AFTER SHARE OUTPUT

Averages a checkpoint with one fine-tuned from it. That keeps much of the gain, and undoes much of the forgetting.
"""

import argparse
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from lookalike.models.checkpoint import read_header, write_checkpoint


def blend(before: Path, after: Path, share: float, output: Path) -> None:
    """`share` is the weight of `after`. The result has the name and the precision of `before`."""
    header = read_header(before)
    if header.config != read_header(after).config:
        raise ValueError(f"{before} and {after} are different networks")
    if output.exists():
        raise FileExistsError(f"{output} exists; name a new file")
    tuned = load_file(after)
    tensors = {
        name: ((1 - share) * tensor.astype(np.float32) + share * tuned[name].astype(np.float32)).astype(tensor.dtype)
        for name, tensor in load_file(before).items()
    }
    write_checkpoint(output, header, tensors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    for argument, kind in (("before", Path), ("after", Path), ("share", float), ("output", Path)):
        parser.add_argument(argument, type=kind)
    blend(**vars(parser.parse_args()))
