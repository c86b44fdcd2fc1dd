"""What defines a training run of INP-CC. Imports no torch. The defaults are the paper's."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from lookalike.models.detr_vip.config import Fraction, Frozen
from lookalike.models.inp_cc.config import PRESETS, InpCcConfig
from lookalike.training.config import Optimiser, RunConfig, Share, Source, merged


class InteractionSource(Frozen):
    labels: Path
    """A JSON file in the layout of HICO-DET (PPDM's) or of SWIG-HOI."""
    names: Path | None = None
    """The table that names its ids. By default, the labels.json beside it."""
    images: Path | None = None
    """The folder that its file names are relative to, if it is not in a usual place."""
    holdout: Share | None = None
    """The share of the images to leave for `lookalike eval --holdout`."""
    decode_first: bool = True
    """Decode every image before training. Otherwise they are only checked to exist."""


class Calibration(Frozen):
    negatives: Literal["hard", "easy", "random", "none"] = "hard"
    """Classes added to each step: from the clusters of its true classes, from the other clusters, or from all."""
    count: PositiveInt = 10
    related: bool = False
    """Also add the classes that share a verb or an object with a true one."""
    clusters: PositiveInt = 64
    descriptions: Path | None = None
    """A JSON file of sentences for each class. Without one, `writer` writes them."""
    writer: str = "google/flan-t5-base"
    encoder: str = "google/flan-t5-base"
    """A model of the T5 family, whose encoder embeds the descriptions."""


class Losses(Frozen):
    classes: NonNegativeFloat = 5
    confidence: NonNegativeFloat = 10
    l1: NonNegativeFloat = 5
    giou: NonNegativeFloat = 2
    objects: NonNegativeFloat = 1
    """small: naming a pair's object."""


class Augmentation(Frozen):
    """clip-b16 only: `small` trains on features that are computed once."""

    flip: Fraction = 0.5
    crop: Fraction = 0.5
    crop_side: Share = 0.75
    colour: Fraction = 0.2
    """The most by which brightness, contrast and saturation change."""


class CosineOptimiser(Optimiser):
    warmup_steps: NonNegativeInt = 0
    decay: Literal["step", "linear", "cosine"] = "cosine"


class InteractionConfig(RunConfig):
    method: Literal["inp-cc"] = "inp-cc"
    preset: Literal["small", "clip-b16"]
    network: dict[str, Any] = Field(default_factory=dict)
    """Fields of `InpCcConfig` to change, such as `prompts.pool`."""
    data: list[InteractionSource] = Field(default_factory=list)
    unseen: list[str] = Field(default_factory=list)
    """Verbs, and classes such as "ride horse", to keep out of training with every image that shows them."""
    zero_shot: bool = True
    """Keep HICO-DET's 120 unseen classes out likewise."""
    detector: Path | None = None
    """small: the model folder of the detector to build on, in place of the shipped one."""
    objects: list[Source] = Field(default_factory=list)
    """small: detection sets with more examples of objects, or of more objects, for the prototypes."""
    prototype_images: NonNegativeInt = 14
    """small: images of `objects` are added until each object is in so many."""
    clip_weights: str | None = "openai"
    """clip-b16: open_clip's tag of pretrained weights, or their file. null gives random ones."""
    epochs: PositiveInt = 80
    batch_size: PositiveInt = 64
    calibration: Calibration = Calibration()
    losses: Losses = Losses()
    augmentation: Augmentation = Augmentation()
    optimiser: CosineOptimiser = CosineOptimiser()

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if not self.data:
            raise ValueError("there is nothing to train on: pass --data, or list sources under `data`")
        self.network_config()
        return self

    def network_config(self) -> InpCcConfig:
        return InpCcConfig.model_validate(merged(PRESETS[self.preset].model_dump(), self.network))
