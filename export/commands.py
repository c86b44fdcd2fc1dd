"""The options of `lookalike export`. Imports nothing heavy until it runs."""

from pathlib import Path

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

    def cli_cmd(self) -> None:
        from lookalike.export.folder import export_folder

        export_folder(self.checkpoint, self.folder, self.image, self.backbone_dir, embed_weights=self.weights)
