"""A pickled dictionary of NumPy vectors, read as data: its opcodes are scanned, and none is carried out."""

import pickletools
from pathlib import Path

import numpy as np

from lookalike.datasets.problems import reading

FLOATS = {"f2": "<f2", "f4": "<f4", "f8": "<f8"}
NUMPY_WORDS = {"numpy", "ndarray", "dtype", "_reconstruct", "_frombuffer", "<", "C"}
"""The strings that NumPy itself writes, besides its modules' names and the types in `FLOATS`."""
LEAST_VECTOR_BYTES = 8


def read_named_vectors(path: Path) -> dict[str, np.ndarray]:
    """In such a file each key is followed by its array's bytes, and all arrays have one type."""
    with reading(path):
        names, blobs, kinds, floats = list[str](), list[bytes](), set[str](), list[list[float]]()
        for opcode, value, _ in pickletools.genops(path.read_bytes()):
            if isinstance(value, str) and "UNICODE" in opcode.name:
                if value in FLOATS:
                    kinds.add(FLOATS[value])
                elif value not in NUMPY_WORDS and not value.startswith("numpy."):
                    names.append(value)
                    floats.append([])
            elif isinstance(value, bytes | bytearray) and len(value) >= LEAST_VECTOR_BYTES:
                blobs.append(bytes(value))
            elif isinstance(value, float) and floats:  # a plain list in place of an array
                floats[-1].append(value)
        vectors = (
            [np.frombuffer(blob, min(kinds)) for blob in blobs] if len(kinds) == 1 else list(map(np.array, floats))
        )
        if len(vectors) != len(names) or len({len(vector) for vector in vectors}) != 1 or not len(vectors[0]):
            raise ValueError("expected a pickled dictionary from each class's name to a NumPy vector")
    return {name: vector.astype(np.float32) for name, vector in zip(names, vectors, strict=True)}
