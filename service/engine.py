"""The network's three stages on ONNX Runtime, for one image at a time. Arrays in, arrays out."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from lookalike.export.stages import GATE, STAGES, graph_path
from lookalike.service.worker import before_network_call

FeatureMaps = dict[str, np.ndarray]
"""The outputs of the `features` graph, by name."""


class Candidates(NamedTuple):
    """One row for each of the network's queries."""

    logits_QK: np.ndarray
    boxes_Q4: np.ndarray
    """Normalised (x1, y1, x2, y2), which may overhang the image."""
    look_QA: np.ndarray | None = None


class OnnxEngine:
    def __init__(self, folder: Path, threads: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        # Each session has its own threads, which would otherwise spin on while the next stage needs the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False  # a plan is kept for every input shape, without bound
        self._sessions = {
            stage: onnxruntime.InferenceSession(
                graph_path(folder, stage),
                options,
                ["CPUExecutionProvider"],
                disabled_optimizers=["SkipLayerNormFusion"],  # slower than the two operators it replaces
            )
            for stage in (*STAGES, GATE)
            if stage != GATE or graph_path(folder, GATE).exists()
        }

    def encode_image(self, rgb_HW3: np.ndarray) -> FeatureMaps:
        before_network_call("features", 1)
        session = self._sessions["features"]
        maps = session.run(None, {"rgb": rgb_HW3[None]})
        return {output.name: array for output, array in zip(session.get_outputs(), maps, strict=True)}

    def encode_prompts(self, maps: FeatureMaps, boxes_G4: np.ndarray) -> np.ndarray:
        """[G, E]: one prompt for each normalised (x1, y1, x2, y2) box."""
        before_network_call("prompts", len(boxes_G4))
        corner, far_corner = boxes_G4[:, :2], boxes_G4[:, 2:]
        cxcywh = np.concatenate([(corner + far_corner) / 2, np.maximum(far_corner - corner, 1e-3)], 1)
        inputs = {"boxes": cxcywh[None, :, None].astype(np.float32), "valid": np.ones((1, len(cxcywh), 1), bool)}
        return self._sessions["prompts"].run(None, maps | inputs)[0][0]

    def presence(self, maps: FeatureMaps, prompts_KE: np.ndarray) -> np.ndarray:
        """[K]: the gate's logit that each prompt is in the image, which no other prompt affects. Compact design."""
        return self._sessions[GATE].run(None, maps | _prompt_inputs(prompts_KE, np.zeros(len(prompts_KE), bool)))[0][0]

    def detect(self, maps: FeatureMaps, prompts_KE: np.ndarray, present_K: np.ndarray) -> Candidates:
        """The prompts marked in `present_K` are known to be in the image, so they pass the network's gate."""
        before_network_call("detect", len(prompts_KE))
        outputs = self._sessions["detect"].run(None, maps | _prompt_inputs(prompts_KE, present_K))
        return Candidates(*(output[0] for output in outputs[: len(Candidates._fields)]))


def _prompt_inputs(prompts_KE: np.ndarray, present_K: np.ndarray) -> dict[str, np.ndarray]:
    return {"prompts": prompts_KE[None], "valid": np.ones_like(present_K)[None], "present": present_K[None]}
