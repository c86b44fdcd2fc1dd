"""`lookalike train` and `import`. They import nothing of the `training` extra until they run."""

import logging
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from pydantic_settings import CliImplicitFlag, CliPositionalArg

from lookalike.cli.options import Command, UserPath

Holdout = Annotated[float, Field(gt=0, lt=1)]

log = logging.getLogger(__name__)


class Train(Command):
    """Fine-tune the shipped detector on your labelled images, or train a new detector or interaction model."""

    config: CliPositionalArg[str] = "fine-tune"
    """A YAML file, or fine-tune, small, small-windowed, swin-t, swin-l, vis-gdino or inp-cc-{small,hico,swig}."""
    output: Path
    """A new folder for the model and the logs."""
    data: Path | None = None
    """A COCO, LVIS, YOLO, VOC or ODVG folder or file, or a file of interactions. Replaces the configuration's data."""
    prompt_set: str | None = None
    """Or train on this stored set's complete images. --server and --data-dir only say where it is."""
    model: UserPath | None = None
    """The model folder to start from, in place of the shipped one."""
    threads: PositiveInt | None = None
    """For training and for inference."""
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
    """Continue the run in --output, if there is one, with the settings that it was started with."""

    def cli_cmd(self) -> None:
        if self.prompt_set and self.data:
            raise ValueError("pass either --data or --prompt-set")
        if not self.prompt_set:
            self._train(self.data)
            return
        from lookalike import Client
        from lookalike.labelling.labels_from_set import write_labels

        connection = self.connection()
        if connection["server"]:  # the others are for the training here
            connection["settings"] = self.model_dump(include={"data_dir"}, exclude_none=True)
        else:
            connection["settings"] |= self.model_dump(include={"backbone_dir"}, exclude_none=True)
        with tempfile.TemporaryDirectory() as folder:
            with Client(**connection) as client:
                labels = write_labels(client, self.prompt_set, Path(folder))
            self._train(labels)

    def _train(self, labels: Path | None) -> None:
        import torch

        from lookalike.datasets.problems import reading
        from lookalike.training.config import TrainingConfig, load_fields, parse_changes
        from lookalike.training.interactions.config import InteractionConfig
        from lookalike.training.run_folder import CONFIG_FILE, STATE_FILE

        resumed = self.output / CONFIG_FILE if self.resume and (self.output / STATE_FILE).exists() else None
        fields = load_fields(self.config, parse_changes(self.set) | self._changes(labels), resumed)
        with reading(self.config):
            config = (InteractionConfig if "method" in fields else TrainingConfig).model_validate(fields)
        if self.threads:
            torch.set_num_threads(self.threads)
        if isinstance(config, InteractionConfig):
            from lookalike.training.interactions.trainer import train_interactions

            train_interactions(config, self.output, self.resume)
        elif config.calibrates:
            from lookalike.training.calibration.fine_tuning import fine_tune

            settings = self.model_dump(include={"cache_dir", "threads"}, exclude_none=True)
            print(fine_tune(config, self.output, self.resume, settings))
            return
        else:
            from lookalike.training.trainer import train

            train(config, self.output, self.resume)
        log.info("To serve it, first run `lookalike export` on it")

    def _changes(self, labels: Path | None) -> dict[str, Any]:
        of_source = {name: value for name in ("holdout", "names") if (value := getattr(self, name))}
        for name in of_source if labels is None else []:
            raise ValueError(f"--{name} needs --data; in a configuration, each source has its own `{name}`")
        data = labels and [{"labels": labels, **of_source}]
        changes = {"data": data, "steps": self.steps, "backbone_dir": self.backbone_dir, "start_from": self.model}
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
