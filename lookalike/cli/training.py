"""`lookalike train` and `import`. They import nothing of the `training` extra until they run."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from pydantic_settings import CliImplicitFlag, CliPositionalArg

Holdout = Annotated[float, Field(gt=0, lt=1)]


class Train(BaseModel):
    """Fine-tune the shipped detector on your labelled images, or train a new detector or interaction model."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    config: CliPositionalArg[str] = "fine-tune"
    """A YAML file, or one of fine-tune, small, swin-t, swin-l, vis-gdino, inp-cc-small, inp-cc-hico and inp-cc-swig."""
    output: Path
    """A new folder for the checkpoint and the logs."""
    data: Path | None = None
    """A COCO, LVIS, YOLO, VOC or ODVG folder or file, or a file of interactions. Replaces the configuration's data."""
    names: Path | None = None
    """The table that names the ids in a file of interactions. By default, the labels.json beside it."""
    holdout: Holdout | None = None
    """Leave this share of --data out, for `lookalike eval --holdout`."""
    steps: PositiveInt | None = None
    """Replaces the configuration's number of steps."""
    backbone_dir: Path | None = None
    """A folder with the image tower's weights, to work offline."""
    set: list[str] = Field(default_factory=list)
    """Change a setting, as in --set optimiser.learning_rate=1e-4. May be repeated."""
    resume: CliImplicitFlag[bool] = False
    """Continue the run in --output, if there is one."""

    def cli_cmd(self) -> None:
        from lookalike.datasets.problems import reading
        from lookalike.training.config import TrainingConfig, load_fields, parse_changes
        from lookalike.training.interactions.config import InteractionConfig

        fields = load_fields(self.config, parse_changes(self.set) | self._changes())
        with reading(self.config):
            config = (InteractionConfig if "method" in fields else TrainingConfig).model_validate(fields)
        if isinstance(config, InteractionConfig):
            from lookalike.training.interactions.trainer import train_interactions

            train_interactions(config, self.output, self.resume)
        else:
            from lookalike.training.trainer import train

            train(config, self.output, self.resume)

    def _changes(self) -> dict[str, Any]:
        of_source = {name: value for name in ("holdout", "names") if (value := getattr(self, name))}
        for name in of_source if self.data is None else []:
            raise ValueError(f"--{name} needs --data; in a configuration, each source has its own `{name}`")
        data = self.data and [{"labels": self.data, **of_source}]
        changes = {"data": data, "steps": self.steps, "backbone_dir": self.backbone_dir}
        return {name: value for name, value in changes.items() if value is not None}


class Import(BaseModel):
    """Convert a checkpoint that INP-CC's authors released, for `lookalike export`."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    method: CliPositionalArg[Literal["inp-cc"]]
    """Whose checkpoint it is."""
    file: CliPositionalArg[Path]
    """Their .pth file. Only its weights are loaded."""
    output: Path | None = None
    """The checkpoint to write. By default, FILE with the suffix .safetensors."""
    descriptions: Path | None = None
    """Their hico_embeddings_1108.pkl or swig_embeddings_1108.pkl. By default, the one beside FILE."""
    names: Path | None = None
    """Their datasets/swig_v1_categories.py, to keep only the classes that SWIG-HOI scores."""
    clip_weights: str = "openai"
    """open_clip's tag of the CLIP that they trained on, or its file."""

    def cli_cmd(self) -> None:
        if not self.file.is_file():
            raise FileNotFoundError(f"there is no file {self.file}")
        found = [self.descriptions] if self.descriptions else list(self.file.parent.glob("*_embeddings_1108.pkl"))
        if len(found) != 1:
            raise ValueError(
                "the model's class scores need the authors' description embeddings: name their "
                "hico_embeddings_1108.pkl or swig_embeddings_1108.pkl with --descriptions"
            )
        from lookalike.training.interactions.importer import import_checkpoint

        output = self.output or self.file.with_suffix(".safetensors")
        import_checkpoint(self.file, output, found[0], self.names, self.clip_weights)
