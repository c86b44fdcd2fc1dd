"""The pipeline's rules that depend on how a head scores. The defaults suit the shipped head.

A model folder may hold other values in `detection.json`. Pixels are those that the network sees.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from lookalike.models.checkpoint import DETECTION_FILE, CheckpointError
from lookalike.quoting import describe
from lookalike.service.detection.former_defaults import chosen_rules
from lookalike.service.schema.overruling import SAME_BOX_IOU

Score = Annotated[float, Field(gt=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Cosine = Annotated[float, Field(ge=-1, le=1)]


class Rules(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Grouping(Rules):
    least_presence: Share = 0.05
    """A stored class that the gate scores lower is not looked for. That saves its pass."""
    related_likeness: Cosine = 0.3
    """Two classes look alike if the cosine of their prototypes' appearance is above this."""
    max_stored_passes: PositiveInt = 3
    """Bounds the time for a large prompt set: the groups that the gate is least sure of share the last pass."""


class Tiling(Rules):
    tile_pixels: PositiveInt = 476
    """The most along a side. Attention makes larger tiles dearer by the pixel, and they fill the queries sooner."""
    overlap_pixels: PositiveInt = 84
    """Any object that is shorter lies whole in some tile. It is doubled for long objects."""
    max_tiles: PositiveInt = 400
    """Of one zoom. A request may spend three times as many."""
    levels_beyond_native: NonNegativeInt = 4
    """A scene of many objects gains from being enlarged even beyond the file's own size."""
    good_pixels: PositiveFloat = 38
    """The mean side at which a zoom shows objects to the network. Closer gains little and costs much."""
    tiny_pixels: PositiveFloat = 20
    """Below this mean side, objects are worth a zoom however few they are."""
    levels_for_tiny: NonNegativeInt = 2
    small_file_tiles: PositiveInt = 24
    """For those, a file is enlarged by up to so many levels, as long as so many tiles cover it."""


class Zooming(Rules):
    """Scores here are the head's own, before rescoring."""

    confident_score: Score = 0.3
    several_objects: PositiveInt = 5
    """So many confident boxes tell the size of the objects, whatever that of the examples."""
    many_objects: PositiveInt = 30
    """So many confident boxes make a scene to count, which is worth more time."""
    crowded_score: Score = 0.2
    """Once most of a pass's queries score this much, objects are probably going without one."""
    blurred_score: Score = 0.08
    """Objects too tiny and close to be told apart give no confident box, but most of the queries score this much."""
    pattern_likeness: Cosine = 0.8
    """If they also lie on a perfect grid, the queries score less, but most of them look this much like the example."""
    useful_enlargement: PositiveFloat = 2
    """Of the file. Any more leaves room for more boxes, but clears no blur."""
    spot_check_level: PositiveInt = 4
    """If a file has detail for so many levels and a set finds nothing in it, one tile is checked for a crowd."""


class Skipping(Rules):
    least_tiles: PositiveInt = 24
    probes: PositiveInt = 6
    least_empty_share: Share = 0.5
    """Of a zoom with `least_tiles`, `probes` are searched first. If this share are empty, a coarse look is taken."""
    least_pixels: PositiveFloat = 15
    """None is taken if it would show a class smaller than this."""
    hint_score: Score = 0.1
    """A tile is empty unless the head gives some box in it this score."""
    least_recall: Share = 0.9
    """The coarse look is trusted only if it hints at this share of the examples and of the probes' objects."""


class Viewing(Rules):
    good_aspect: PositiveFloat = 8
    """An image is stretched until objects that are thinner than `tiny_pixels` are about so many times as long."""
    doublings: NonNegativeInt = 3
    """The most stretch, as a power of two."""
    close_up_area: Share = 0.25
    """A stored example that fills this share of its image is also encoded small, as it will often be met."""
    max_close_ups: PositiveInt = 4
    """The largest so many of one image."""
    far_off_area: Share = 0.1
    """Once a class's best box is under this share of its close-ups, they are taken to say nothing of size."""
    far_pixels: PositiveFloat = 30
    far_share: Share = 0.5
    """The weight of the small view in the example's prompt."""


class Suppression(Rules):
    duplicate_iou: Share = 0.8
    """A box that overlaps a better one of its label by more than this is the same object again, and is dropped."""
    across_passes_iou: Share = 0.45
    """The same for boxes of two tiles, or of a name and examples. Nothing has told the network to avoid those."""
    second_label_iou: Share = 0.7
    second_label_share: Share = 0.5
    """A box that so overlaps a better one of another label is a second guess at that object. It keeps at most this
    share of its score, and less than its class's threshold."""


class Classifying(Rules):
    specimens_per_kind: PositiveInt = 4
    specimens_per_image: PositiveInt = 48
    """Of the examples of one label, sign and scope on one image, so many have their crops described: and fewer, down
    to one, if the image would have more than `specimens_per_image`."""
    specimens_per_class: PositiveInt = 48
    max_classes: PositiveInt = 24
    """Of one pass. Those with the best boxes are told apart."""
    colour_weight: NonNegativeFloat = 2.5
    aspect_weight: NonNegativeFloat = 0.03
    sketch_weight: NonNegativeFloat = 0.08
    scale_weight: NonNegativeFloat = 0.05
    scale_weight_in_one_image: NonNegativeFloat = 1
    """Of the squared difference in each trait, beside that of the unit vectors."""
    falloff: PositiveFloat = 0.5
    penalty: PositiveFloat = 0.1
    behind_weight: NonNegativeFloat = 3
    ahead_weight: NonNegativeFloat = 1
    """Logits for each unit by which a box's class trails its best rival, and by which it leads."""
    specimens_for_half_trust: NonNegativeFloat = 1
    doubtful_margin: NonNegativeFloat = 1.5
    """A box is in doubt if it is within so many logits of the threshold, or of another label."""
    max_crops: NonNegativeInt = 16
    """Of the boxes in doubt in one pass."""
    same_crop_iou: Share = 0.7


class Validation(Rules):
    max_images: PositiveInt = 8
    max_tiles: NonNegativeInt = 100
    """Of a set's complete images, no further one is searched once either is reached."""
    background_iou: Share = 0.3
    least_background_score: Score = 0.06
    background_per_pass: NonNegativeInt = 8
    """The best boxes that overlap no object more than `background_iou`, and reach that score."""
    mistakes_per_logit: NonNegativeFloat = 1
    """What a threshold must save for each logit that it lies from the default."""
    least_gain: NonNegativeFloat = 2
    least_gain_share: Share = 0.05
    """A learnt threshold must save so many mistakes in cross-validation, and that share of the default's."""


class Correcting(Rules):
    max_marks: PositiveInt = 64
    """So many of a class's negatives, positive corrections and examples are weighed, of this image and of others."""
    duplicate_iou: Share = 0.4
    """A correction raises no box that overlaps a better one by more than this."""


class Pinning(Rules):
    same_object_iou: Share = 0.5
    """A positive replaces the boxes of its label that overlap it so much."""
    same_box_iou: Share = SAME_BOX_IOU
    """And those of any label that overlap it more than this, which a negative removes too."""
    copied_iou: Share = 0.9
    shown_score: Score = 0.1
    """A negative that so overlaps a box with this score was copied from a reply, and not drawn by hand."""


class Clicking(Rules):
    off_centre_weight: NonNegativeFloat = 7
    """People aim at the middle, so a box's score is lowered by the squared distance to the point, in its own sides."""
    sure_score: Score = 0.5
    sure_pixels: PositiveFloat = 40
    """A box with `sure_score` and this side needs no close-up."""
    doubtful_score: Score = 0.3


class Checking(Rules):
    least_own_score: Score = 0.2
    """With which an example should find its own object."""
    blank_own_score: Score = 0.8
    """The same for a blank box: any drawn box tends to come back."""
    least_likeness: Cosine = 0.15
    rival_margin: NonNegativeFloat = 0.1
    """An example should have `least_likeness` to one of its class, and be no more like another class by this."""


class Counting(Rules):
    least_pixels: NonNegativeFloat = 15
    """In the file. Drawn examples with a smaller mean side get a warning."""
    least_count: PositiveInt = 10
    near_share: Share = 0.5
    near_misses_each: Annotated[float, Field(gt=1)] = 1.5
    """So does a count of `least_count` or more, if for each box so many others reach `near_share` of the threshold."""


class Naming(Rules):
    """For names that the detector does not know."""

    candidates: PositiveInt = 100
    """So many boxes of an image are named, from the tower's patches inside them."""
    area_power: NonNegativeFloat = 0.1
    novelty_power: NonNegativeFloat = 0.5
    """A box is worth its score, times these powers of its area and of how unlike the earlier ones it is."""
    same_object_iou: Share = 0.5
    same_box_iou: Share = 0.6
    widening: PositiveFloat = 1.5
    """The most by which a crop is widened towards a square. More would credit a thin box with what is beside it."""
    same_meaning: Cosine = 0.97
    """An everyday thing that is so like the name is no rival of it. Different animals reach 0.95."""
    lead_weight: float = 0.5
    logit_weight: float = 0.2
    box_weight: float = 1.6
    bias: float = 2.5
    """The logit of a candidate's merit: from the name's lead over everyday things, the tower's logit in the box less
    that round it, and the log of the box's own score."""
    behind_weight: NonNegativeFloat = 0.5
    """The log of the merit falls by this for each logit by which another name of the request fits the box better."""
    even_lead: float = -2.7
    """A name whose best lead in an image is this is as likely there as not."""
    merit_power: Share = 0.3
    """The best candidate scores that probability, times this power of its merit. The others score in proportion."""
    examples: PositiveInt = 2
    example_share: Share = 0.5
    """So many candidates prompt the detector, of those with this share of the surest one's probability."""
    least_probability: Score = 0.05
    most_behind: NonNegativeFloat = 1
    """Unless the surest reaches the first, within so many logits of any other name, the detector is not prompted."""
    score_power: PositiveFloat = 1
    """A box that the detector finds scores the surest candidate's probability, times this power of its own score."""
    shortfall_weight: NonNegativeFloat = 0.15
    """The log of that falls by this for each logit that the name fits it worse than that candidate, or another name."""
    detector_share: Share = 0.7
    """The weight of that in a candidate's score. The rest is its own probability."""


class DetectionConfig(Rules):
    format_version: Literal[2] = 2
    threshold: Score = 0.3
    """The default of a model with a rescorer."""
    head_threshold: Score = 0.4
    """The head's own score that is as good. It is the default of a model without one."""
    least_score: Score = 0.03
    """A box that scores less is past what a correction can save, and is kept only if a request asks for it."""
    pairs_per_query: PositiveInt = 2
    """A pass gives its best (query, class) pairs, at most this many times as many as it has queries."""
    max_exemplars: PositiveInt = 128
    """The rescorer compares a box with at most so many of a class's examples."""
    max_drawn: PositiveInt = 256
    """Of a class's examples on the image itself, at most so many prompt the head."""
    grouping: Grouping = Grouping()
    tiling: Tiling = Tiling()
    zooming: Zooming = Zooming()
    skipping: Skipping = Skipping()
    viewing: Viewing = Viewing()
    suppression: Suppression = Suppression()
    classifying: Classifying = Classifying()
    validation: Validation = Validation()
    correcting: Correcting = Correcting()
    pinning: Pinning = Pinning()
    clicking: Clicking = Clicking()
    checking: Checking = Checking()
    counting: Counting = Counting()
    naming: Naming = Naming()

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, saved: Any) -> Any:
        if isinstance(saved, dict) and saved.get("format_version") == 1:
            return chosen_rules(saved) | {"format_version": 2}
        return saved

    @classmethod
    def load(cls, folder: Path) -> Self:
        file = folder / DETECTION_FILE
        try:
            return cls.model_validate_json(file.read_bytes()) if file.exists() else cls()
        except ValidationError as error:
            raise CheckpointError(f"{file} is damaged, or is of a later release: {describe(error)}") from error

    def save(self, folder: Path) -> None:
        """Only the rules that were set, so that the others follow the defaults of later releases."""
        versioned = self.model_copy(update={"format_version": self.format_version})
        (folder / DETECTION_FILE).write_text(versioned.model_dump_json(indent=1, exclude_unset=True), "utf-8")
