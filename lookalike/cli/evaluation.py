"""`lookalike eval`. Only the paper's protocol needs the `training` extra."""

import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from pydantic_settings import CliImplicitFlag, CliPositionalArg

from lookalike.cli.options import Command, UserPath
from lookalike.cli.training import Holdout

if TYPE_CHECKING:
    from lookalike.datasets.labels import LabelledSet

SHARED_OPTIONS = {"data", "images", "holdout", "model", "backbone_dir", "output", "interactions"}
EXAMPLE_OPTIONS = {"support", "support_images", "shots"}
OWN_OPTIONS = {
    "--protocol served": {"protocol", "max_images", *EXAMPLE_OPTIONS, *Command.model_fields},
    "--prompt-set": {"protocol", "max_images", "prompt_set", *Command.model_fields},
    "--protocol paper": {"protocol", "max_images", "seed", "precision", *EXAMPLE_OPTIONS},
    "--interactions": {"names"},
}


class Eval(Command):
    """Score what is served on labelled images: AP, F1, count error, the best thresholds and the classes confused."""

    data: CliPositionalArg[Path]
    """The labelled folder or file to score on. Of a folder, the validation split is taken."""
    support: UserPath | None = None
    """The labels that Visual-G takes its examples from. By default, the training split of DATA."""
    prompt_set: str | None = None
    """Score this stored set of examples in their place. It is only read."""
    holdout: Holdout | None = None
    """Score on the share of DATA that `lookalike train --holdout` left out, with examples from the rest."""
    images: UserPath | None = None
    """The image folder of a COCO or ODVG file, if it is not in a usual place."""
    support_images: UserPath | None = None
    """The same for --support."""
    shots: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    """Example images a class: 16 by default. The paper's protocol takes several numbers, by default 1,16."""
    max_images: PositiveInt | None = None
    """Score only the first so many."""
    backbone_dir: UserPath | None = None
    """With no server: a folder with the towers' weights, to work offline."""
    output: UserPath | None = None
    """A new folder for the scores as JSON, and with --protocol paper for plots."""
    protocol: Literal["served", "paper"] = "served"
    """paper scores the bare network in PyTorch. --model may then be a checkpoint."""
    seed: NonNegativeInt = 0
    """With --protocol paper: decides which examples are drawn."""
    precision: Literal["auto", "bf16", "float32"] = "auto"
    """With --protocol paper: auto is bfloat16 where the processor has it."""
    interactions: CliImplicitFlag[bool] = False
    """DATA is a file of interactions, as of HICO-DET or SWIG-HOI, and --model an interaction model's folder."""
    names: UserPath | None = None
    """The table that names the ids in a file of interactions. By default, the labels.json beside it."""

    @model_validator(mode="after")
    def _refuse_idle_options(self) -> Self:
        mode = "--prompt-set" if self.prompt_set and self.protocol == "served" else f"--protocol {self.protocol}"
        mode = "--interactions" if self.interactions else mode
        for name in sorted(self.model_dump(exclude_defaults=True).keys() - SHARED_OPTIONS - OWN_OPTIONS[mode]):
            raise ValueError(f"--{name.replace('_', '-')} does not go with {mode}")
        if mode == "--protocol served" and len(self.shots or ()) > 1:
            raise ValueError("--shots takes one number, unless with --protocol paper")
        return self

    def cli_cmd(self) -> None:
        if self.output and self.output.exists() and any(self.output.iterdir()):
            raise FileExistsError(f"{self.output} is not empty: name another folder")
        if self.interactions:
            self._score_interactions()
        elif self.protocol == "paper":
            self._score_network()
        else:
            self._score_service()

    def _score_service(self) -> None:
        from lookalike import Client
        from lookalike.training.evaluation.scores import Scores
        from lookalike.training.evaluation.served import SHOTS, ask, scratch_client, scratch_set, support_examples

        connection = self.connection()
        connection["settings"] |= self.model_dump(include={"backbone_dir"}, exclude_none=True)
        with ExitStack() as stack:
            if self.prompt_set:
                name, test = self.prompt_set, self._test_split()
                client = stack.enter_context(Client(**connection))
            else:
                support, test = self._splits()
                examples = support_examples(support, test, self.shots[0] if self.shots else SHOTS)
                client = stack.enter_context(scratch_client(**connection))
                name = stack.enter_context(scratch_set(client, examples))
            scores = Scores.of(ask(client, name, test))
        print(scores.as_text())
        self._write(scores.model_dump())

    def _score_network(self) -> None:
        from lookalike.datasets.image_files import check_shapes
        from lookalike.models.detr_vip.storage import load_detector
        from lookalike.training.config import checkpoint_path
        from lookalike.training.evaluation.paper import Evaluator
        from lookalike.training.evaluation.paper_report import as_table, write_report

        checkpoint, (support, test) = checkpoint_path(self.model), self._splits()
        check_shapes([*support.images, *test.images])
        evaluator = Evaluator(load_detector(checkpoint, self.backbone_dir), self.precision)
        results = evaluator.run(support, test, self.shots or [1, 16], self.seed)
        print(as_table(results))
        if self.output:
            write_report(results, self.model_dump(mode="json", exclude={"server"}), self.output)

    def _score_interactions(self) -> None:
        from lookalike.service.detection.detector import Detector
        from lookalike.service.interactions.recogniser import Recogniser
        from lookalike.service.settings import Settings
        from lookalike.training.interactions.evaluation import evaluate
        from lookalike.training.interactions.labels import read_interactions

        labelled = read_interactions(self.data, self.names, self.images)
        settings = Settings(host="localhost", interaction_model=self.model, backbone_dir=self.backbone_dir)
        recogniser = Recogniser(settings, Detector(settings))
        results = evaluate(recogniser, labelled.hold_out(self.holdout)[1] if self.holdout else labelled)
        for group, (precision, classes) in results.items():
            print(f"{group:<9} mAP {precision:5.1f} over {classes} classes")
        self._write({group: {"map": precision, "classes": classes} for group, (precision, classes) in results.items()})

    def _splits(self) -> tuple[LabelledSet, LabelledSet]:
        from lookalike.training.evaluation.splits import read_splits

        support, test = read_splits(self.data, self.images, self.support, self.support_images, self.holdout)
        return support, replace(test, images=test.images[: self.max_images])

    def _test_split(self) -> LabelledSet:
        from lookalike.datasets.sources import read_labels

        if self.holdout:
            return self._splits()[1]
        test = read_labels(self.data, "test", self.images, decode=False)
        return replace(test, images=test.images[: self.max_images])

    def _write(self, scores: object) -> None:
        if self.output:
            self.output.mkdir(parents=True, exist_ok=True)
            (self.output / "scores.json").write_text(json.dumps(scores, indent=2) + "\n", "utf-8")
