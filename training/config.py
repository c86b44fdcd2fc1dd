"""What defines a training run, and how it is read from YAML. Imports no torch. The defaults are the paper's."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from lookalike.datasets.problems import FileError, reading
from lookalike.models.checkpoint import SHIPPED_DETECTOR, checkpoint_file, read_header
from lookalike.models.detr_vip.config import PRESETS, DetrVipConfig, Fraction, Frozen

SHIPPED_CONFIGS = Path(__file__).parent / "configs"

Share = Annotated[float, Field(gt=0, lt=1)]
Precision = Literal["auto", "bf16", "float32"]


class Source(Frozen):
    labels: Path
    """A COCO, LVIS, YOLO or ODVG file, or a folder that holds one."""
    images: Path | None = None
    """The folder that a COCO or ODVG file's names are relative to, if it is not in a usual place."""
    label_map: Path | None = None
    """ODVG detection: the JSON file of class names."""
    repeat: PositiveInt = 1
    """How many times an epoch holds each image."""
    holdout: Share | None = None
    """The share of the images to leave for `lookalike eval --holdout`."""
    own_classes: bool = False
    """Keep its classes apart from those of the same name in other sets."""
    decode_first: bool = True
    """Decode every image before training. Otherwise they are only checked to exist."""


class Augmentation(Frozen):
    scales: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.6, 0.7, 0.8, 0.9, 1.0)
    """Each step takes one, as a multiple of the size at which the service sees the median image."""
    aspects: tuple[PositiveFloat, ...] = ()
    """Each step takes one as its width over its height, in place of the median image's."""
    flip: Fraction = 0.5
    turn: Fraction = 0
    """The chance that rows and columns trade places."""
    crop: Fraction = 0.5
    smallest_crop: Share = 0.6
    """Of each side."""
    least_object_pixels: NonNegativeFloat = 0
    """A view whose median object would be smaller is a close-up instead."""
    window_pixels: PositiveInt | None = None
    """Where the service would enlarge an image for its tiny objects, train on windows of it with this side."""
    brightness: Annotated[float, Field(ge=0, lt=1)] = 0
    recolour: Fraction = 0
    """The chance that a step's colour channels trade places, alike in all its images, so that examples still match."""
    views: PositiveInt | None = None
    """Draw only this many variants of each image, so that a frozen tower's outputs can be reused. With
    windows, so many for each that it takes to cover the image."""


class Prompting(Frozen):
    global_integration: bool = True
    """Average the prompts of each class over the whole batch. Off, an image has only its own."""
    text_share: Fraction = 0.5
    """The share of steps in text mode."""
    text_prompts: PositiveInt = 80
    """An image's classes are filled up to so many with absent ones, for text mode and for alignment."""
    most_examples: PositiveInt | None = None
    """The most boxes that one prompt is made from."""
    images_per_class: PositiveInt = 1
    """Draw images in groups of this many that share a class, so that even a small batch prompts across images."""
    leave_out_own: bool = False
    """Leave an image's own prompt out of the average, if another image has its class."""
    same_image_share: Fraction = 0
    """The share of images that get only their own prompts, with their sizes, as in Visual-I."""
    drop_class: Fraction = 0
    """The chance that a class of an image is not prompted, so that its objects count as background."""
    one_class_share: Fraction = 0
    """The share of images that are prompted with one of their classes and nothing else."""
    absent_share: Fraction = 0
    """The chance that an image, other than the first of its group, is prompted only with classes that it lacks."""
    foreign_class: Fraction = 0
    """The chance that an image is also prompted with a class of another set with `own_classes`, as absent."""
    drop_sense: Fraction = 0
    """Compact design: the share of images whose prompts lose their learned part, so that appearance works alone."""
    force_open: Fraction = 0
    """The share of images in which the gates are opened for the classes that are present."""


class Losses(Frozen):
    """Weights, unless stated. A term of weight 0 is not computed."""

    class_loss: Literal["focal", "iou-aware"] = "focal"
    classes: NonNegativeFloat = 1
    l1: NonNegativeFloat = 5
    giou: NonNegativeFloat = 2
    denoising: NonNegativeFloat = 1
    denoising_boxes: PositiveInt = 100
    """Positive denoising queries an image, at most. There are as many negative ones."""
    denoising_noise: PositiveFloat = 1
    gate: NonNegativeFloat = 1
    dense_boxes: NonNegativeFloat = 0
    """Compact design: a box loss on every token near an object's centre, which speeds early training."""
    tower_drift: NonNegativeFloat = 4
    """With `adapt_tower`: the distance of the tower's features from the published tower's."""
    alignment: NonNegativeFloat = 1
    distillation: NonNegativeFloat = 10
    contrastive: NonNegativeFloat = 0
    """The supervised contrastive loss, which the paper tries in place of distillation."""


class Optimiser(Frozen):
    kind: Literal["adamw", "muon"] = "adamw"
    """Muon takes the weight matrices, and leaves the rest to AdamW."""
    learning_rate: PositiveFloat = 1e-4
    tower_factor: NonNegativeFloat = 0.1
    """The learning rate of a Swin tower or of adapters, as a multiple of the rest's."""
    weight_decay: NonNegativeFloat = 1e-4
    clip_norm: PositiveFloat = 0.1
    warmup_steps: NonNegativeInt = 1000
    decay: Literal["step", "linear", "cosine"] = "step"
    """A tenth for the last twelfth of the run, a straight fall over its last 60%, or half a cosine to a thousandth."""


class TextTower(Frozen):
    library: Literal["open_clip", "transformers"] = "open_clip"
    name: str = "ViT-B-32-quickgelu"
    """open_clip's name of an architecture, or a sentence encoder's name on the hub or its folder."""
    weights: str = "openai"
    """open_clip only: the tag of pretrained weights, or their file."""


class RunConfig(Frozen):
    """What a run has, whichever network it trains."""

    format_version: Literal[1] = 1
    shipped_configuration: str | None = None
    """The one that this is, or extends. It is filled in, so that a run is not resumed under another's name."""
    backbone_dir: Path | None = None
    """Take the frozen towers' weights from this folder instead of the hub."""
    epochs: PositiveInt = 12
    steps: PositiveInt | None = None
    """Replaces `epochs`."""
    batch_size: PositiveInt = 4
    """Images a step on each rank."""
    seed: NonNegativeInt = 0
    precision: Precision = "auto"
    """`auto` is bfloat16 mixed precision where the processor has it."""
    workers: NonNegativeInt = 4
    """Processes that prepare batches, on each rank."""
    save_every_steps: PositiveInt = 1000
    optimiser: Optimiser = Optimiser()


class TrainingConfig(RunConfig):
    preset: Literal["small", "swin-t", "swin-l"] | None = None
    """Train a new network of this design."""
    start_from: Literal["shipped"] | Path | None = None
    """Or continue from this checkpoint or model folder."""
    network: dict[str, Any] = Field(default_factory=dict)
    """Fields of `DetrVipConfig` to change, such as `encoder_fusion`, `decoder_fusion` and `gate_threshold`."""
    pretrained_swin: bool = True
    """Off, a new network's Swin starts from random weights."""
    adapt_tower: bool = False
    """Train the adapters of a DINOv2 tower too, which triples the tower's share of a step."""
    data: list[Source] = Field(default_factory=list)
    calibration_images: NonNegativeInt = 0
    """Hold a fifth of each set's images out, up to so many, to calibrate on. The run's folder can then be served."""
    tower_cache_gb: NonNegativeFloat = 0
    """Memory for a frozen tower's outputs. It only helps with `augmentation.views`."""
    augmentation: Augmentation = Augmentation()
    prompting: Prompting = Prompting()
    losses: Losses = Losses()
    text: TextTower = TextTower()

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if (self.preset is None) == (self.start_from is None):
            raise ValueError("set either preset or start_from")
        if not self.data:
            raise ValueError("there is nothing to train on: pass --data, or list sources under `data`")
        if self.batch_size % self.prompting.images_per_class:
            raise ValueError(
                f"batch_size {self.batch_size} must be a multiple of prompting.images_per_class "
                f"({self.prompting.images_per_class})"
            )
        if not self.network_config().compact and (self.losses.dense_boxes or self.prompting.drop_sense):
            raise ValueError("losses.dense_boxes and prompting.drop_sense need the compact design of `small`")
        if self.adapt_tower and not getattr(self.network_config().tower, "adapter_rank", 0):
            raise ValueError("adapt_tower needs a DINOv2 tower with network.tower.adapter_rank above 0")
        return self

    @property
    def calibrates(self) -> bool:
        """Calibration adjusts what a model of the `small` design brings with it."""
        return bool(self.calibration_images and self.start_from and self.network_config().compact)

    @property
    def needs_text(self) -> bool:
        return bool(self.prompting.text_share or self.losses.alignment or self.losses.distillation)

    def network_config(self) -> DetrVipConfig:
        base = PRESETS[self.preset] if self.preset else read_header(checkpoint_path(self.start_from)).config
        return DetrVipConfig.model_validate(merged(base.model_dump(), self.network))


def checkpoint_path(model: Literal["shipped"] | Path | None) -> Path:
    """The checkpoint of a model folder, of a training run or of the shipped model, or else the file itself."""
    path = checkpoint_file(model if isinstance(model, Path) else SHIPPED_DETECTOR)
    if not path.is_file():
        raise FileError(f"there is no checkpoint at {path}")
    return path


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Sections are merged field by field. Anything else is replaced."""
    return dict(base) | {
        key: merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def parse_changes(assignments: Sequence[str]) -> dict[str, Any]:
    """`a.b=1` as `{"a": {"b": 1}}`. Values are YAML."""
    changes: dict[str, Any] = {}
    # The command line splits at every comma, even inside a list.
    for assignment in re.split(r",(?=[\w.]+=)", ",".join(assignments)) if assignments else []:
        with reading(f"--set {assignment}"):
            path, equals, text = assignment.partition("=")
            if not equals:
                raise ValueError("expected SETTING=VALUE")
            change = yaml.safe_load(text)
        for key in reversed(path.split(".")):
            change = {key.strip(): change}
        changes = merged(changes, change)
    return changes


def load_config(name: str | Path, changes: Mapping[str, Any] | None = None) -> TrainingConfig:
    fields = load_fields(name, changes)
    with reading(name):
        return TrainingConfig.model_validate(fields)


def load_fields(
    name: str | Path, changes: Mapping[str, Any] | None = None, resumed: Path | None = None
) -> dict[str, Any]:
    """`name` is a shipped configuration's or a file's.

    Shipped ones change between releases, so the settings file of a `resumed` run stands in for them.
    """
    shipped = {path.stem: resumed or path for path in sorted(SHIPPED_CONFIGS.glob("*.yaml"))}
    return _extended(_read_fields(str(name), Path(), shipped, ()), changes or {})


def _extended(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Naming a preset or a checkpoint replaces whichever of the two `base` starts from."""
    replaced = {"preset", "start_from"} if changes.keys() & {"preset", "start_from"} else set()
    return merged({key: value for key, value in base.items() if key not in replaced}, changes)


def _read_fields(name: str, folder: Path, shipped: Mapping[str, Path], extended_by: tuple[Path, ...]) -> dict[str, Any]:
    path = (shipped.get(name) or folder / name).resolve()
    if not path.is_file():
        raise FileError(f"{name} is neither a file nor a shipped configuration ({', '.join(shipped)})")
    if path in extended_by:
        raise FileError(f"{path} extends itself")
    with reading(path):
        fields = yaml.safe_load(path.read_bytes())
        if not isinstance(fields, dict):
            raise ValueError("expected lines of the form `setting: value`")
    if name in shipped:
        fields["shipped_configuration"] = name
    if "extends" not in fields:
        return fields
    return _extended(_read_fields(str(fields.pop("extends")), path.parent, shipped, (*extended_by, path)), fields)
