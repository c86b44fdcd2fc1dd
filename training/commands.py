"""`lookalike train` and `lookalike eval`. They import nothing of the `training` extra until they run."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic_settings import CliImplicitFlag, CliPositionalArg

Holdout = Annotated[float, Field(gt=0, lt=1)]


class Train(BaseModel):
    """Fine-tune the shipped detector on your labelled images, or train a new one."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    config: CliPositionalArg[str] = "fine-tune"
    """A YAML file, or one of fine-tune, small, swin-t, swin-l and vis-gdino."""
    output: Path
    """A new folder for the checkpoint and the logs."""
    data: Path | None = None
    """A COCO, LVIS, YOLO or ODVG folder or label file. Replaces the configuration's data."""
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
        from lookalike.training.config import load_config, parse_changes

        config = load_config(self.config, parse_changes(self.set) | self._changes())
        from lookalike.training.trainer import train

        train(config, self.output, self.resume)

    def _changes(self) -> dict[str, Any]:
        if self.holdout and self.data is None:
            raise ValueError("--holdout needs --data; in a configuration, each source has its own `holdout`")
        data = self.data and [{"labels": self.data, "holdout": self.holdout}]
        changes = {"data": data, "steps": self.steps, "backbone_dir": self.backbone_dir}
        return {name: value for name, value in changes.items() if value is not None}


class Eval(BaseModel):
    """Score a detector on labelled images, by the Visual-G and Visual-I protocols."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    data: CliPositionalArg[Path]
    """The COCO, LVIS, YOLO or ODVG folder or label file to score on. Of a folder, the validation split is taken."""
    support: Path | None = None
    """The labels that Visual-G draws its examples from. By default, the training split of DATA."""
    holdout: Holdout | None = None
    """Score on the share of DATA that `lookalike train --holdout` left out, with examples from the rest."""
    images: Path | None = None
    """The image folder of a COCO or ODVG file, if it is not in a usual place."""
    support_images: Path | None = None
    """The same for --support."""
    model: Path | None = None
    """A checkpoint, or a folder that holds one. By default, the shipped detector."""
    backbone_dir: Path | None = None
    """A folder with the image tower's weights, to work offline."""
    shots: Annotated[list[PositiveInt], Field(min_length=1)] = [1, 16]
    """Visual-G is scored with each of these numbers of example images a class."""
    seed: NonNegativeInt = 0
    """Decides which examples are drawn."""
    precision: Literal["auto", "bf16", "float32"] = "auto"
    """auto is bfloat16 where the processor has it."""
    output: Path | None = None
    """A new folder for the scores as JSON, and for the t-SNE and similarity plots."""

    def cli_cmd(self) -> None:
        if self.output and self.output.exists() and any(self.output.iterdir()):
            raise FileExistsError(f"{self.output} is not empty: name another folder")
        from lookalike.models.detr_vip.storage import load_detector
        from lookalike.training.config import checkpoint_path
        from lookalike.training.evaluation.protocols import Evaluator
        from lookalike.training.evaluation.report import as_table, write_report
        from lookalike.training.evaluation.splits import read_splits

        checkpoint = checkpoint_path(self.model)
        support, test = read_splits(self.data, self.images, self.support, self.support_images, self.holdout)
        evaluator = Evaluator(load_detector(checkpoint, self.backbone_dir), self.precision)
        results = evaluator.run(support, test, self.shots, self.seed)
        print(as_table(results))
        if self.output:
            write_report(results, self.model_dump(mode="json"), self.output)
