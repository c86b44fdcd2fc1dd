"""What the service asks of the network, whatever runs it: three stages, for one image. Arrays in, arrays out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from lookalike.extras import missing_extra
from lookalike.service.runtime.model_cache import Model
from lookalike.service.settings import Settings


class FeatureMaps(Protocol):
    """An image's features, wherever their engine keeps them."""

    @property
    def nbytes(self) -> int: ...

    def __getitem__(self, name: str, /) -> np.ndarray:
        """[1, H, W, C] in float32: an output of the `features` graph. From a GPU, each read is a copy."""


class Candidates(NamedTuple):
    """One row for each of the network's queries."""

    logits_QK: np.ndarray
    boxes_Q4: np.ndarray
    """Normalised (x1, y1, x2, y2), which may overhang the image."""
    appearance_QA: np.ndarray | None = None


class Engine(Protocol):
    """Each `maps` is a result of the same engine's `encode_image`. Other jobs may get the turn during any call."""

    fingerprint: str
    """Changes whenever the prompts that this engine encodes might."""

    def encode_image(self, rgb_HW3: np.ndarray) -> FeatureMaps:
        """`rgb_HW3` is uint8, with sides that are multiples of the model's `size_step`."""

    def encode_prompts(self, maps: Any, boxes_G4: np.ndarray) -> np.ndarray:
        """[G, E]: one prompt for each normalised (x1, y1, x2, y2) box."""

    def presence(self, maps: Any, prompts_KE: np.ndarray) -> np.ndarray:
        """[K]: the gate's logit that each prompt is in the image, which no other prompt affects. Compact design."""

    def detect(self, maps: Any, prompts_KE: np.ndarray, present_K: np.ndarray) -> Candidates:
        """The prompts marked in `present_K` are known to be in the image, so they pass the network's gate."""


def open_engine(settings: Settings, model: Model) -> Engine:
    """Slow the first time, when it prepares the model for this machine."""
    if settings.is_default_backend:
        from lookalike.service.backends.cpu import CpuEngine

        return CpuEngine.open(settings, model)
    with _naming_the_extra(settings):
        from lookalike.service.backends.startup import open_batched_engine

        return open_batched_engine(settings, model)


def open_pairs_engine(settings: Settings, folder: Path) -> Callable[..., list[np.ndarray]] | None:
    """What runs the `pairs` graph of an interaction model's folder, or None for ONNX Runtime on the CPU."""
    if settings.is_default_backend:
        return None
    with _naming_the_extra(settings):
        from lookalike.service.backends.interactions import PairsEngine

        return PairsEngine(settings, folder)


@contextmanager
def _naming_the_extra(settings: Settings) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise OSError(missing_extra(error, "tensorrt" if settings.backend == "tensorrt" else "gpu")) from error


def box_inputs(boxes_G4: np.ndarray) -> dict[str, np.ndarray]:
    """For the `prompts` graph, with each box as a group of its own."""
    corner, far_corner = boxes_G4[:, :2], boxes_G4[:, 2:]
    cxcywh = np.concatenate([(corner + far_corner) / 2, np.maximum(far_corner - corner, 1e-3)], 1)
    return {"boxes": cxcywh[None, :, None].astype(np.float32), "valid": np.ones((1, len(cxcywh), 1), bool)}


def prompt_inputs(prompts_KE: np.ndarray, present_K: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """For the `detect` graph and its gate."""
    valid_1K = np.ones((1, len(prompts_KE)), bool)
    present_1K = ~valid_1K if present_K is None else present_K[None]
    return {"prompts": prompts_KE[None], "valid": valid_1K, "present": present_1K}
