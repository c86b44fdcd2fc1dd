"""What defines a DETR-ViP network, and the presets. Imports no torch."""

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

Fusion = Literal["none", "full", "selective"]
Fraction = Annotated[float, Field(ge=0, le=1)]

SIZE_WIDTH = 3
"""The last values of a prompt: log w and log h of its example boxes, then 1. They describe the image that the
examples were drawn on, so they are zeroed before the prompt is used on any other."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Dinov2Tower(Frozen):
    """A published tower. A checkpoint holds only the adapters of its weights."""

    kind: Literal["dinov2"] = "dinov2"
    repository: str = "facebook/dinov2-small"
    revision: str = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    sha256: str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
    """Of the weights file. A head is only meaningful on the tower that it was trained on."""
    width: PositiveInt = 384
    heads: PositiveInt = 6
    patch: PositiveInt = 14
    trained_side: PositiveInt = 37
    """Rows and columns of the position table."""
    taps: tuple[int, int, int, int] = (3, 6, 9, 12)
    """The blocks whose outputs feed the neck. The second and the fourth are also the appearance features."""
    windowed_blocks: tuple[PositiveInt, ...] = ()
    """In these blocks, counted from 1, a token attends only to its own quarter of the image."""
    adapter_rank: NonNegativeInt = 0
    """Of the low-rank change (LoRA) to each linear layer. Loading adds it to the weights, so it costs no time."""


class SwinTower(Frozen):
    """A tower that is trained with the detector and stored in its checkpoint."""

    kind: Literal["swin"] = "swin"
    repository: str
    """Where training takes the first weights from."""
    width: PositiveInt
    depths: tuple[int, int, int, int]
    heads: tuple[int, int, int, int]
    window: PositiveInt
    stages: tuple[int, ...]
    """The stages that feed the neck, from 1."""
    drop_path: Fraction = 0.2


class DetrVipConfig(Frozen):
    """The defaults are the paper's."""

    tower: Annotated[Dinov2Tower | SwinTower, Field(discriminator="kind")]
    width: PositiveInt = 256
    heads: PositiveInt = 8
    points: PositiveInt = 4
    """Sampling points of deformable attention, for each head and level."""
    ffn_width: PositiveInt = 2048
    activation: Literal["relu", "gelu"] = "relu"
    prompt_layers: PositiveInt = 3
    encoder_layers: PositiveInt = 6
    fused_encoder_layers: PositiveInt = 3
    """How many of the last encoder layers are preceded by fusion."""
    decoder_layers: PositiveInt = 6
    queries: PositiveInt = 900
    encoder_fusion: Fusion = "selective"
    decoder_fusion: Fusion = "selective"
    gate_threshold: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """Selective fusion attends to a prompt only if its best score in the image is above this."""
    image_side: PositiveInt = 924
    """Images are resized to about this many pixels squared. 924 is the area of 800 x 1066."""
    input_scale: PositiveFloat = 14 / 15
    """An image is seen at this scale, unless that takes it too far from `image_side`."""

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.width % 32 or self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of 32 and of heads ({self.heads})")
        if self.fused_encoder_layers > self.encoder_layers:
            raise ValueError(f"fused_encoder_layers is above encoder_layers ({self.encoder_layers})")
        return self

    @property
    def compact(self) -> bool:
        """Whether this is the design for a frozen tower, whose prompts carry appearance. See docs/models.md."""
        return self.tower.kind == "dinov2"

    @property
    def appearance_width(self) -> int:
        return 2 * self.tower.width if self.compact else 0

    @property
    def prompt_width(self) -> int:
        return self.width + self.appearance_width + SIZE_WIDTH

    @property
    def levels(self) -> int:
        return len(self.tower.stages) + 1 if self.tower.kind == "swin" else 2

    @property
    def size_step(self) -> int:
        """The sides of an input image are multiples of this."""
        return 64 if self.tower.kind == "swin" else self.tower.patch * (2 if self.tower.windowed_blocks else 1)

    @property
    def gate_logit(self) -> float:
        return math.log(self.gate_threshold / (1 - self.gate_threshold))


PRESETS = {
    "small": DetrVipConfig(
        tower=Dinov2Tower(),
        ffn_width=768,
        activation="gelu",
        prompt_layers=2,
        encoder_layers=2,
        fused_encoder_layers=2,
        decoder_layers=3,
        queries=300,
        image_side=560,
    ),
    "swin-t": DetrVipConfig(
        tower=SwinTower(
            repository="microsoft/swin-tiny-patch4-window7-224",
            width=96,
            depths=(2, 2, 6, 2),
            heads=(3, 6, 12, 24),
            window=7,
            stages=(2, 3, 4),
        )
    ),
    "swin-l": DetrVipConfig(
        tower=SwinTower(
            repository="microsoft/swin-large-patch4-window12-384-in22k",
            width=192,
            depths=(2, 2, 18, 2),
            heads=(6, 12, 24, 48),
            window=12,
            stages=(1, 2, 3, 4),
        )
    ),
}
