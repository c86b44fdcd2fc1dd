"""The `pairs` graph of an interaction model on a backend other than the default, one image at a time."""

from pathlib import Path

import numpy as np
import torch

from lookalike.export.interactions import Stage, stages_of
from lookalike.export.interactions_stages import PAIRS, bound_interaction_graphs
from lookalike.export.profiles import free_ranges
from lookalike.export.runners import OnnxRunner, Runner, Tensors, halve_layers, running
from lookalike.export.stages import graph_path
from lookalike.models.checkpoint import CHECKPOINT_FILE
from lookalike.models.inp_cc.storage import load_interactions
from lookalike.service.backends.batched import require_finite
from lookalike.service.backends.cuda_graphs import NOT_RECORDING
from lookalike.service.backends.startup import Network, open_runner
from lookalike.service.runtime.model_cache import digest
from lookalike.service.settings import Settings


class PairsEngine:
    def __init__(self, settings: Settings, folder: Path) -> None:
        stage = stages_of(load_interactions(folder / CHECKPOINT_FILE))[PAIRS]
        graphs = {PAIRS: bound_interaction_graphs(folder)[PAIRS]}
        self._device, self._inputs, self._outputs = settings.device, list(stage.axes), stage.outputs
        reference = OnnxRunner(graphs, threads=settings.threads)
        examples = [dict(zip(self._inputs, example, strict=True)) for example in stage.examples]
        network = Network(
            digest(folder / CHECKPOINT_FILE, graph_path(folder, PAIRS)),
            graphs,
            [(PAIRS, inputs, reference(PAIRS, inputs)) for inputs in examples],
            lambda: _torch_runner(settings, stage),
            lambda _: free_ranges(graphs[PAIRS]),
        )
        self._runner, _ = open_runner(settings, network)

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        """Inputs and outputs are in the graph's order."""
        with NOT_RECORDING:
            inputs = {name: torch.tensor(x, device=self._device) for name, x in zip(self._inputs, arrays, strict=True)}
            found = self._runner(PAIRS, inputs)
            outputs = [found[name].cpu().numpy() for name in self._outputs]
        require_finite(PAIRS, outputs)
        return outputs


def _torch_runner(settings: Settings, stage: Stage) -> Runner:
    method, half = stage.method.to(settings.device), settings.precision == "float16"
    if half:
        halve_layers(method)

    def run(_: str, inputs: Tensors) -> Tensors:
        with running(settings.device, half):
            outputs = method([inputs[name] for name in stage.axes])
        return {name: x.float() for name, x in zip(stage.outputs, outputs, strict=True)}

    return run
