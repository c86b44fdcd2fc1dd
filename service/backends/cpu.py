"""The default engine: ONNX Runtime on the CPU, one image at a time, with graphs tuned for this machine."""

import logging
from pathlib import Path
from typing import Self

import numpy as np
import onnx
import onnxruntime

from lookalike import export
from lookalike.export.bind import bound_graphs
from lookalike.export.sessions import cpu_session
from lookalike.export.split import split_off_image
from lookalike.export.stages import GATE, OPSET, SPARSE_GRAPH, fits_sparse_graph, graph_path
from lookalike.service.backends.engine import Candidates, box_inputs, prompt_inputs
from lookalike.service.runtime.model_cache import Model, cached_folder, digest, tuned_folder
from lookalike.service.runtime.worker import before_network_call
from lookalike.service.settings import Settings

log = logging.getLogger(__name__)


class HostMaps(dict[str, np.ndarray]):
    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.values())


class CpuEngine:
    def __init__(self, folder: Path, threads: int | None, fingerprint: str = "") -> None:
        """`folder` holds tuned graphs."""
        self.folder, self.fingerprint = folder, fingerprint
        self._sessions = {
            stage: cpu_session(graph_path(folder, stage), threads)
            for stage in ("features", "detect", GATE)
            if stage != GATE or graph_path(folder, GATE).exists()
        }
        self._sessions["values"], self._sessions["prompts"] = (
            cpu_session(part.SerializeToString(), threads)
            for part in split_off_image(onnx.load(graph_path(folder, "prompts")))
        )
        self._prompted: tuple[HostMaps, HostMaps] | None = None
        """The last maps that a box was drawn on, and their `values`, which are too large to keep for every image."""

    @classmethod
    def open(cls, settings: Settings, model: Model) -> Self:
        # int8 was measured on the compact design only.
        weight_bits = safe_weight_bits() if settings.precision == "int8" and model.header.config.compact else None
        sparse = settings.sparse_backbone and weight_bits is not None and fits_sparse_graph(model.header.config)
        code = Path(export.__file__).with_name("cpu.py")
        fingerprint = digest(model.digest, f"{weight_bits}", code, SPARSE_GRAPH if sparse else "")

        def tune(folder: Path) -> None:
            from lookalike.export.cpu import tune_for_cpu  # slow to import, and only the first start needs it

            log.info("Preparing %s for this CPU. This happens once.", model.header.name)
            for stage, graph in bound_graphs(model.source, settings.backbone_dir, sparse=sparse).items():
                tune_for_cpu(graph, graph_path(folder, stage), weight_bits)

        folder = cached_folder(tuned_folder(settings.cache_dir, fingerprint), tune)
        return cls(folder, settings.threads, fingerprint)

    def encode_image(self, rgb_HW3: np.ndarray) -> HostMaps:
        before_network_call("features", 1)
        return self._outputs("features", {"rgb": rgb_HW3[None]})

    def encode_prompts(self, maps: HostMaps, boxes_G4: np.ndarray) -> np.ndarray:
        before_network_call("prompts", len(boxes_G4))
        if not (prompted := self._prompted) or prompted[0] is not maps:
            prompted = self._prompted = maps, self._outputs("values", maps)
        return self._sessions["prompts"].run(None, maps | prompted[1] | box_inputs(boxes_G4))[0][0]

    def presence(self, maps: HostMaps, prompts_KE: np.ndarray) -> np.ndarray:
        return self._sessions[GATE].run(None, maps | prompt_inputs(prompts_KE))[0][0]

    def detect(self, maps: HostMaps, prompts_KE: np.ndarray, present_K: np.ndarray) -> Candidates:
        before_network_call("detect", len(prompts_KE))
        outputs = self._sessions["detect"].run(None, maps | prompt_inputs(prompts_KE, present_K))
        return Candidates(*(output[0] for output in outputs[: len(Candidates._fields)]))

    def _outputs(self, stage: str, inputs: dict[str, np.ndarray]) -> HostMaps:
        session = self._sessions[stage]
        return HostMaps(zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True))


def safe_weight_bits() -> int:
    """8, or 7 on x86 CPUs without VNNI, where sums of two full-range int8 products saturate without a word."""
    probe = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": {OPSET}]>
        probe (uint8[64, 64] a, int8[64, 64] b) => (int32[64, 64] c) {{ c = MatMulInteger(a, b) }}"""
    )
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    (product,) = session.run(None, {"a": np.full((64, 64), 255, np.uint8), "b": np.full((64, 64), 127, np.int8)})
    return 8 if (product == 64 * 255 * 127).all() else 7
