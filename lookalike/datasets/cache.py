"""Arrays that are slow to compute and depend only on their key, kept between runs."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock

from lookalike.folders import CACHE_DIR

FORMAT_VERSION = 1


def cached_array(kind: str, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """`key` is anything that JSON can hold. Of several ranks on a machine, one computes and the rest wait."""
    folder = Path(os.environ.get("LOOKALIKE_CACHE_DIR") or CACHE_DIR).expanduser() / "training"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{kind}-v{FORMAT_VERSION}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.npy"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            partial = path.with_suffix(".partial.npy")
            np.save(partial, compute(), allow_pickle=False)
            partial.replace(path)
    return np.load(path, allow_pickle=False)
