"""The options of `lookalike export`. Imports nothing heavy until it runs."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic_settings import CliPositionalArg


class Export(BaseModel):
    """Turn a checkpoint into a folder of ONNX graphs for `lookalike serve --model`, checked against PyTorch."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    checkpoint: CliPositionalArg[Path]
    """A checkpoint file, or the folder of a training run."""
    folder: CliPositionalArg[Path]
    """A new or empty folder."""
    image: list[Path] = []
    """Photos to check the graphs on, in place of two that come with scikit-image."""
    backbone_dir: Path | None = None
    """A folder with the backbone's model.safetensors, in place of the model hub."""
    weights: bool = True
    """Whether the graphs hold their weights. Without them, only Lookalike can run the graphs."""
    format: Literal["onnx", "tensorrt"] = "onnx"
    """tensorrt adds float16 graphs with the attention plugin, and builds and checks engines on this machine's GPU."""
    engines: bool = True
    """Whether --format tensorrt builds them now, into the cache directory. Otherwise the first start does."""

    def cli_cmd(self) -> None:
        from lookalike.export.folder import add_plugin_graphs, export_folder

        export_folder(self.checkpoint, self.folder, self.image, self.backbone_dir, embed_weights=self.weights)
        if self.format == "tensorrt":
            add_plugin_graphs(self.folder, self.backbone_dir)
            if self.engines:
                self._build_engines()

    def _build_engines(self) -> None:
        from lookalike.service.engine import open_engine
        from lookalike.service.model_cache import read_model
        from lookalike.service.settings import Settings

        settings = Settings(host="localhost", device="cuda", backend="tensorrt", backbone_dir=self.backbone_dir)
        try:
            open_engine(settings, read_model(self.folder))
        except (OSError, ValueError) as error:
            error.add_note(f"{self.folder} was written, but no engine. `serve --backend tensorrt` tries again.")
            raise
