"""Records a stage's GPU work for input shapes that recur. Launching it step by step takes longer than running it."""

import threading
from collections.abc import Hashable
from typing import NamedTuple

import torch
from cachetools import LRUCache

from lookalike.export.runners import Runner, Tensors

MAX_GRAPHS = 512
MEMORY_SHARE = 1 / 8
"""Of the GPU's memory, for the graphs' inputs and outputs."""

NOT_RECORDING = threading.Lock()
"""Another thread holds this round GPU work that may wait for the whole device, which would spoil a recording."""


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensors
    outputs: Tensors

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in [*self.inputs.values(), *self.outputs.values()])


class GraphedRunner:
    """A `Runner` for one thread at a time. Recorded or not, the same kernels run, so the results are the same."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._stream = runner, torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()
        self._bytes_left = int(MEMORY_SHARE * torch.cuda.mem_get_info()[1])
        self._seen: LRUCache[Hashable, bool] = LRUCache(MAX_GRAPHS)
        # None is ever dropped: they share memory and library workspaces, and varied sizes would be recorded endlessly.
        self._recordings: dict[Hashable, _Recording] = {}

    def __call__(self, stage: str, inputs: Tensors) -> Tensors:
        key = stage, *((name, tensor.shape) for name, tensor in inputs.items())
        if key not in self._recordings:
            if key not in self._seen or len(self._recordings) == MAX_GRAPHS or self._bytes_left <= 0:
                self._seen[key] = True
                return self._runner(stage, inputs)
            bytes_left, self._bytes_left = self._bytes_left, 0  # if this recording fails, no other is tried
            self._recordings[key] = self._record(stage, inputs)
            self._bytes_left = bytes_left - self._recordings[key].nbytes
        recording = self._recordings[key]
        for name, tensor in inputs.items():
            recording.inputs[name].copy_(tensor)
        recording.graph.replay()
        # All graphs share their memory, so the next replay of any of them may overwrite these.
        return {name: tensor.clone() for name, tensor in recording.outputs.items()}

    def _record(self, stage: str, inputs: Tensors) -> _Recording:
        graph, fixed = torch.cuda.CUDAGraph(), {name: tensor.clone() for name, tensor in inputs.items()}
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            self._runner(stage, fixed)  # libraries set themselves up for a thread and a stream on first use
        # Other threads go on waiting for their results, which the default mode would take for an error.
        with NOT_RECORDING, torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            outputs = self._runner(stage, fixed)
        return _Recording(graph, fixed, outputs)
