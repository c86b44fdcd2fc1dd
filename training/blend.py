"""python -m lookalike.training.blend BEFORE AFTER SHARE OUTPUT

Averages a checkpoint with one fine-tuned from it, which keeps much of the gain and undoes much of the forgetting, or
two that were fine-tuned from the same one.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from lookalike.models.checkpoint import ADAPTERS_PREFIX, read_header, write_checkpoint

UP, DOWN = (f"{ADAPTERS_PREFIX}{half}." for half in ("up", "down"))


def blend(before: Path, after: Path, share: float, output: Path) -> None:
    """`share` is the weight of `after`. The result has the name and the precision of `before`."""
    header = read_header(before)
    if header.config != read_header(after).config:
        raise ValueError(f"{before} and {after} are different networks")
    if output.exists():
        raise FileExistsError(f"{output} exists; name a new file")
    stored = load_file(before)
    first, second = ({name: x.astype(np.float32) for name, x in each.items()} for each in (stored, load_file(after)))
    tensors = {name: (1 - share) * first[name] + share * second[name] for name in first}
    for key in [name.removeprefix(UP) for name in first if name.startswith(UP)]:
        change = (1 - share) * _change(first, key) + share * _change(second, key)
        tensors[UP + key], tensors[DOWN + key] = _factors(change, len(first[DOWN + key]))
    write_checkpoint(output, header, {name: x.astype(stored[name].dtype, "C") for name, x in tensors.items()})


def _change(tensors: Mapping[str, np.ndarray], key: str) -> np.ndarray:
    """Two runs' adapters have unrelated bases, so only their products can be averaged."""
    return tensors[UP + key] @ tensors[DOWN + key]


def _factors(matrix: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Of the nearest matrix of that rank."""
    left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :rank] * sizes[:rank], right[:rank]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    for argument, kind in (("before", Path), ("after", Path), ("share", float), ("output", Path)):
        parser.add_argument(argument, type=kind)
    blend(**vars(parser.parse_args()))
