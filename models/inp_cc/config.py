"""What defines an INP-CC network, and the presets. Imports no torch."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from lookalike.models.detr_vip.config import Fraction, Frozen

PERSON = "person"

InteractionClass = tuple[str, str]
"""A verb and an object."""


class PromptConfig(Frozen):
    length: NonNegativeInt = 4
    """Tokens. 0 switches the prompts off."""
    pool: NonNegativeInt = 8
    """Interaction-aware prompts. 0 leaves the common prompt alone."""
    selected: PositiveInt = 2
    start_std: PositiveFloat = 0.01
    """A prompt is a product of three such factors, so a short run needs far more than the paper's."""

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.length and self.pool and (self.selected > self.pool or self.length < 2):
            raise ValueError("a pool needs a length of 2 or more, and at least as many prompts as are selected")
        return self


class PairDesign(Frozen):
    """The decoder's queries are pairs of the detector's boxes."""

    kind: Literal["pairs"] = "pairs"
    detector: str = ""
    """The SHA-256 of the detector's checkpoint. Prototypes and features mean nothing to any other."""
    prototype_width: PositiveInt = 1027
    detector_look_width: PositiveInt = 768
    look_width: PositiveInt = 128
    """The principal components of the detector's appearance that are kept."""
    word_width: PositiveInt = 384
    width: PositiveInt = 64
    heads: PositiveInt = 4
    layers: PositiveInt = 1
    embedding_width: PositiveInt = 64
    dropout: Fraction = 0.1
    look_dropout: Fraction = 0.5


class ClipDesign(Frozen):
    """The paper's: learned queries on a frozen CLIP. The sizes are those of ViT-B/16."""

    kind: Literal["clip"] = "clip"
    image_side: PositiveInt = 224
    patch: PositiveInt = 16
    width: PositiveInt = 768
    tower_layers: PositiveInt = 12
    text_width: PositiveInt = 512
    text_layers: PositiveInt = 12
    embedding_width: PositiveInt = 512
    description_width: NonNegativeInt = 768
    """0 leaves the descriptions out of the class logits."""
    queries: PositiveInt = 20
    heads: PositiveInt = 8
    layers: PositiveInt = 4
    box_layers: PositiveInt = 4
    prefix_tokens: PositiveInt = 8
    joining_tokens: PositiveInt = 2
    """Learned tokens between the verb and the object."""


class Vocabulary(Frozen):
    classes: tuple[InteractionClass, ...] = ()
    """What a request without queries asks about."""
    verbs: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    synonyms: dict[str, str] = Field(default_factory=dict)
    """Other names of verbs and objects."""


class InpCcConfig(Frozen):
    design: Annotated[PairDesign | ClipDesign, Field(discriminator="kind")]
    prompts: PromptConfig = PromptConfig()
    vocabulary: Vocabulary = Vocabulary()
    gamma: NonNegativeFloat = 2
    """A score is the class's probability times the pair's confidence to this power."""
    threshold: Fraction = 0.3
    """The default of requests."""


PRESETS = {
    "small": InpCcConfig(design=PairDesign(), prompts=PromptConfig(start_std=1), gamma=1),
    "clip-b16": InpCcConfig(design=ClipDesign()),
}
