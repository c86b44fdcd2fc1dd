"""The engine of every backend but the default. Feature maps stay on the device, and waiting requests share a batch."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from lookalike.export.runners import Runner, Tensors
from lookalike.export.stages import GATE
from lookalike.service.backends.batching import Batcher, Wait
from lookalike.service.backends.engine import Candidates, box_inputs, prompt_inputs
from lookalike.service.runtime.worker import aside, before_network_call
from lookalike.service.settings import Settings

LEAST_ROWS = 4
"""Boxes and prompts are padded to this many or to a power of two, so that few shapes occur."""
MOST_BATCHED_ROWS = 64
"""A call with more runs alone, which bounds the memory of a batch."""


class DeviceMaps:
    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors
        self.nbytes = sum(tensor.nbytes for tensor in tensors.values())

    def __getitem__(self, name: str) -> np.ndarray:
        return self.tensors[name].cpu().numpy()


class _Item(NamedTuple):
    """One image's inputs, each with a batch axis of 1."""

    stage: str
    on_device: Tensors
    on_host: dict[str, np.ndarray]


class BatchedEngine:
    def __init__(self, runner: Runner, settings: Settings, fingerprint: str) -> None:
        self.runner, self.fingerprint = runner, fingerprint
        self._device, self._max_batch = settings.device, settings.max_batch
        self._stream = torch.cuda.Stream() if settings.device == "cuda" else None
        self._batcher = Batcher(self._launch)
        self._waiters = ThreadPoolExecutor(settings.max_queued_requests, thread_name_prefix="engine")

    def encode_image(self, rgb_HW3: np.ndarray) -> DeviceMaps:
        return DeviceMaps(self._run(_Item("features", {}, {"rgb": rgb_HW3[None]}), rows=1))

    def encode_prompts(self, maps: DeviceMaps, boxes_G4: np.ndarray) -> np.ndarray:
        return self._run_on_maps("prompts", maps, box_inputs(boxes_G4))["prompts"][: len(boxes_G4)]

    def presence(self, maps: DeviceMaps, prompts_KE: np.ndarray) -> np.ndarray:
        return self._run_on_maps(GATE, maps, prompt_inputs(prompts_KE))["presence"][: len(prompts_KE)]

    def detect(self, maps: DeviceMaps, prompts_KE: np.ndarray, present_K: np.ndarray) -> Candidates:
        outputs = self._run_on_maps("detect", maps, prompt_inputs(prompts_KE, present_K))
        return Candidates(outputs["logits"][:, : len(prompts_KE)], outputs["detected"], outputs.get("detected_look"))

    def _run_on_maps(self, stage: str, maps: DeviceMaps, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        rows = inputs["valid"].shape[1]
        extra = max(_power_of_two(rows), LEAST_ROWS) - rows
        # Zeros make `valid` false, which masks the rest.
        padded = {name: np.pad(x, [(0, 0), (0, extra)] + [(0, 0)] * (x.ndim - 2)) for name, x in inputs.items()}
        outputs = self._run(_Item(stage, maps.tensors, padded), rows)
        # Copied, or each result would hold on to the pinned memory of its whole batch.
        arrays = {name: tensor[0].numpy().copy() for name, tensor in outputs.items()}
        require_finite(stage, arrays.values())
        return arrays

    def _run(self, item: _Item, rows: int) -> Tensors:
        before_network_call(item.stage, rows)
        kind = item.stage, *(x.shape for x in item.on_device.values()), *(x.shape for x in item.on_host.values())
        most = self._max_batch if rows <= MOST_BATCHED_ROWS else 1
        return aside(self._waiters, "inference", partial(self._batcher.run, item, kind, most))

    def _launch(self, items: Sequence[_Item]) -> tuple[list[Tensors], Wait]:
        """On a GPU this only queues the work, copies included, and returns."""
        count, first = len(items), items[0]
        items = [*items, *[first] * (min(_power_of_two(count), self._max_batch) - count)]
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            inputs = {name: torch.cat([item.on_device[name] for item in items]) for name in first.on_device}
            inputs |= {name: self._upload([item.on_host[name] for item in items]) for name in first.on_host}
            outputs = self.runner(first.stage, inputs)
            if first.stage == "features":  # cloned, so that a cached image keeps no other's memory
                results = [{name: x[row : row + 1].clone() for name, x in outputs.items()} for row in range(count)]
            else:
                outputs = {name: x[:count].to("cpu", non_blocking=True) for name, x in outputs.items()}
                results = [{name: x[row : row + 1] for name, x in outputs.items()} for row in range(count)]
        if self._stream is None:
            return results, lambda: None
        return results, self._stream.record_event(torch.cuda.Event(blocking=True)).synchronize  # sleeps, not spins

    def _upload(self, arrays: Sequence[np.ndarray]) -> torch.Tensor:
        dtype = {"f": torch.float32, "u": torch.uint8, "b": torch.bool}[arrays[0].dtype.kind]
        batch = torch.empty(len(arrays), *arrays[0].shape[1:], dtype=dtype, pin_memory=self._device == "cuda")
        np.concatenate(arrays, out=batch.numpy())
        return batch.to(self._device, non_blocking=True)


def require_finite(stage: str, arrays: Iterable[np.ndarray]) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise FloatingPointError(f"the {stage} stage overflowed; serve this model with --precision float32")


def _power_of_two(count: int) -> int:
    """The least that is `count` or more."""
    return 1 << (count - 1).bit_length()
