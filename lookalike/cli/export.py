"""The options of `lookalike export`. Imports nothing heavy until it runs."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic_settings import CliPositionalArg


class Export(BaseModel):
    """Turn a checkpoint into a folder of ONNX graphs for `lookalike serve`, checked against PyTorch."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    checkpoint: CliPositionalArg[Path]
    """A checkpoint file of a detector or of interactions, or the folder of a training run."""
    folder: CliPositionalArg[Path]
    """A new or empty folder."""
    image: list[Path] = []
    """Photos to check a detector's graphs on, in place of two that come with scikit-image."""
    backbone_dir: Path | None = None
    """A folder with the backbone's model.safetensors, in place of the model hub."""
    weights: bool = True
    """Whether the graphs hold their weights. Without them, only Lookalike can run the graphs."""
    format: Literal["onnx", "tensorrt"] = "onnx"
    """tensorrt adds float16 graphs with the attention plugin, and builds and checks engines on this machine's GPU."""
    engines: bool = True
    """Whether --format tensorrt builds them now, into the cache directory. Otherwise the first start does."""

    def cli_cmd(self) -> None:
        from lookalike.export.bind import bound_graphs
        from lookalike.export.folder import add_plugin_graphs, export_folder
        from lookalike.export.interactions import export_interactions
        from lookalike.export.interactions_stages import PAIRS, bound_interaction_graphs
        from lookalike.models.checkpoint import checkpoint_file, holds_interactions

        file = checkpoint_file(self.checkpoint)
        if not (interactions := holds_interactions(file)):
            export_folder(file, self.folder, self.image, self.backbone_dir, embed_weights=self.weights)
        elif self.image:
            raise ValueError(f"--image is for detectors, and {file} holds a model of interactions")
        else:
            export_interactions(file, self.folder, embed_weights=self.weights)
        if self.format == "onnx":
            return
        if interactions:
            add_plugin_graphs(self.folder, {PAIRS: bound_interaction_graphs(self.folder)[PAIRS]})
        else:
            add_plugin_graphs(self.folder, bound_graphs(self.folder, self.backbone_dir))
        if self.engines:
            self._build_engines(interactions)

    def _build_engines(self, interactions: bool) -> None:
        from lookalike.service.backends.engine import open_engine, open_pairs_engine
        from lookalike.service.runtime.model_cache import read_model
        from lookalike.service.settings import Settings

        settings = Settings(host="localhost", device="cuda", backend="tensorrt", backbone_dir=self.backbone_dir)
        try:
            if interactions:
                open_pairs_engine(settings, self.folder)
            else:
                open_engine(settings, read_model(self.folder))
        except (OSError, ValueError) as error:
            error.add_note(f"{self.folder} was written, but no engine. `serve --backend tensorrt` tries again.")
            raise
