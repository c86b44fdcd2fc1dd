"""The requests and replies of the service layer. REST and gRPC both translate to these."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError, model_validator

from lookalike.quoting import describe, field_path
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.fields import Action, Box, ImageFile, Label, Point, ResultLimit, SetName, Threshold

DEFAULT_LABEL = "object"
MAX_EXAMPLES_PER_IMAGE = 2_000
MAX_CLICKS_PER_IMAGE = 100
MAX_INTERACTIONS_PER_IMAGE = 200
MAX_LABELS_PER_DETECTION = 100
"""Of a request's own examples, clicks and class names, where each label costs a pass of the network's head."""
MAX_LABELS_PER_SET = 5_000
MAX_EXAMPLES_PER_SET = 50_000
MAX_INTERACTIONS_PER_SET = 10_000
MAX_COMPLETE_IMAGES_PER_SET = 10_000
MAX_IMAGES_PER_REQUEST = 256
MAX_QUERIES = 10_000
MAX_ACTIONS = 500
MAX_GIVEN_BOXES = 200
"""Of `person_boxes`, and of `object_boxes`."""
MAX_MASKS = 10_000
MAX_MASKED_PIXELS = 4_000_000_000
"""Of all the boxes that one request gets masks for."""
MAX_VALUES = 1_000_000
"""In one JSON body or gRPC message. Parsed values take far more memory than their bytes. A full prompt set fits."""


def check_distinct_labels(labels: Iterable[str]) -> None:
    """Labels come back exactly as they were given, so two that only look the same would split a count unseen."""
    spellings: dict[str, str] = {}
    for label in labels:
        other = spellings.setdefault(" ".join(unicodedata.normalize("NFC", label).split()), label)
        if other != label:
            raise InvalidRequest(
                f"the labels {other!a} and {label!a} differ only in spaces or in how accents are stored; use one"
            )


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            field = field_path(error.errors(include_url=False)[0]["loc"])
            raise InvalidRequest(describe(error).removeprefix(f"{field}: "), field or None) from None


class _NullIsUnset(Message):
    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: object) -> object:
        return (
            {name: value for name, value in fields.items() if value is not None} if isinstance(fields, dict) else fields
        )


Scope = Literal["class", "similar", "self"]


class _Scoped(_NullIsUnset):
    negative: StrictBool = False
    """True for a thing that must not be found under this label; under any label, if no positive example has it."""
    scope: Scope = Field(default="class", json_schema_extra=lambda schema: schema.__delitem__("default"))
    """`class`, the default of a positive, helps to define its class. `similar`, the default of a negative, is a
    correction that moves only the boxes that look like it. `self` adds or removes this one box."""

    @model_validator(mode="after")
    def _default_scope(self) -> Self:
        if self.negative and "scope" not in self.model_fields_set:
            self.scope = "similar"
        return self


class Example(_Scoped):
    label: Label = DEFAULT_LABEL
    box: Box
    """[x1, y1, x2, y2] in pixels of the upright image. Any part outside the image is clipped."""


class Click(_Scoped):
    """An example given as a point on its object. The service finds the box."""

    label: Label = DEFAULT_LABEL
    point: Point
    """[x, y] in pixels of the upright image."""


Examples = Annotated[list[Example], Field(max_length=MAX_EXAMPLES_PER_IMAGE, fail_fast=True)]
Clicks = Annotated[list[Click], Field(max_length=MAX_CLICKS_PER_IMAGE, fail_fast=True)]
GivenBoxes = Annotated[list[Box], Field(max_length=MAX_GIVEN_BOXES, fail_fast=True)]
ClassNames = Annotated[list[Label], Field(max_length=MAX_LABELS_PER_SET, fail_fast=True)]
ThresholdsByLabel = Annotated[dict[Label, Threshold], Field(max_length=MAX_LABELS_PER_SET)]


def _check_label_count(fields: str, labels: set[str]) -> None:
    if len(labels) > MAX_LABELS_PER_DETECTION:
        raise ValueError(
            f"{fields}: {len(labels)} different labels; the limit is {MAX_LABELS_PER_DETECTION}. "
            "Store them as a prompt set instead"
        )


class DetectRequest(Message):
    image: ImageFile
    examples: Examples | None = None
    """Boxes drawn on this image."""
    clicks: Clicks | None = None
    """Points on objects in this image. Each becomes an example."""
    classes: Annotated[list[Label], Field(max_length=MAX_LABELS_PER_DETECTION, fail_fast=True)] | None = None
    """Any names to look for without an example."""
    prompt_set: SetName | None = None
    """The name of a stored set of examples."""
    region: Box | None = None
    """Look only in this part of the image."""
    threshold: Threshold | None = None
    """The lowest score to return, for every class."""
    max_detections: ResultLimit | None = None
    masks: StrictBool | None = None
    """Also give each detection a `mask`, `area`, `polygons` and `rotated_box`."""

    def own_labels(self) -> set[str]:
        """What it looks for, besides the classes of its prompt set."""
        return {mark.label for mark in self.marks() if not mark.negative}.union(self.classes or [])

    def marks(self) -> list[Example | Click]:
        return [*(self.examples or []), *(self.clicks or [])]

    @model_validator(mode="after")
    def _check_prompts(self) -> Self:
        if not self.own_labels() and self.prompt_set is None:
            raise ValueError(
                "nothing to look for: give `examples` or `clicks` with one that is not negative, `classes`, "
                "or a `prompt_set`"
            )
        _check_label_count("examples, clicks and classes", self.own_labels())
        return self


class Rle(Message):
    """COCO's compressed run-length encoding."""

    size: list[int]
    """[height, width] of the upright image."""
    counts: str


class Segment(Message):
    mask: Rle
    area: int
    """The mask's number of pixels."""
    polygons: list[list[list[float]]]
    """The outline of each piece as [x, y] points, largest first. Holes are left out."""
    rotated_box: list[list[float]]
    """The four corners, clockwise, of the smallest rectangle round the mask; the box's own if the mask is empty."""


class SegmentRequest(Message):
    image: ImageFile
    boxes: Annotated[list[Box], Field(max_length=MAX_MASKS, fail_fast=True)]
    """Each is [x1, y1, x2, y2] in pixels of the upright image, round one object."""


class SegmentResponse(Message):
    width: int
    height: int
    segments: list[Segment]
    """One for each of `boxes`, in order."""
    warnings: list[str]


_IF_ASKED = Field(exclude_if=lambda value: value is None)


class Detection(Message):
    """With `masks`, it also has the fields of a `Segment`."""

    label: str
    score: float
    box: list[float]
    """[x1, y1, x2, y2] in pixels of the upright image."""
    mask: Annotated[Rle | None, _IF_ASKED] = None
    area: Annotated[int | None, _IF_ASKED] = None
    polygons: Annotated[list[list[list[float]]] | None, _IF_ASKED] = None
    rotated_box: Annotated[list[list[float]] | None, _IF_ASKED] = None


class DetectResponse(Message):
    width: int
    height: int
    detections: list[Detection]
    """Best first."""
    counts: dict[str, int]
    """The number of `detections` for each label that was looked for."""
    truncated: bool
    """True if a cap was reached, so that `counts` may be too low. `warnings` names the cap."""
    warnings: list[str]
    model: str
    threshold: float
    thresholds: dict[str, float] = {}
    """Those of the prompt set's classes that were used in place of `threshold`."""
    prompt_set_version: int | None
    click_boxes: list[list[float]] = []
    """The example box that each of `clicks` became, in order."""
    open_classes: list[str] = []
    """The names that the detector does not know, and that the vision-language tower looked for."""


class Query(Message):
    verb: Label
    object: Label | None = None
    """Left out, it stands for any object."""
    absent: StrictBool = False
    """Ask for the people who are not doing this."""


class InteractionRequest(Message):
    image: ImageFile
    queries: Annotated[list[Query], Field(max_length=MAX_QUERIES, fail_fast=True)] | None = None
    """By default, the interactions that the prompt set teaches, or else the model's vocabulary.
    With `actions`, none."""
    actions: Annotated[list[Action], Field(max_length=MAX_ACTIONS, fail_fast=True)] | None = None
    """What a person may be doing, with no object to box, such as "smoking"."""
    person_boxes: GivenBoxes | None = None
    """Ask about these people only. An empty list gives no interaction."""
    object_boxes: GivenBoxes | None = None
    """Ask about these objects only. An empty list gives no interaction."""
    examples: Examples | None = None
    """Boxes drawn on this image, which define the objects that have their labels."""
    prompt_set: SetName | None = None
    """The name of a stored set, whose examples define objects and whose interactions teach verbs."""
    threshold: Threshold | None = None
    """The lowest score to return."""
    max_detections: ResultLimit | None = None

    @model_validator(mode="after")
    def _check_prompts(self) -> Self:
        _check_label_count("examples", {example.label for example in self.examples or [] if not example.negative})
        return self


class Interaction(Message):
    verb: str
    object: str | None = None
    """Like `verb`, as the caller spelt it. An action has none."""
    score: float
    person_box: list[float]
    object_box: list[float] | None = None
    """An action has none, nor has an answer to an `absent` query."""
    absent: bool = False
    """True if the person is not doing this."""


class InteractionResponse(Message):
    width: int
    height: int
    interactions: list[Interaction]
    """Best first."""
    truncated: bool
    """True if a cap was reached. `warnings` names it."""
    warnings: list[str]
    model: str
    threshold: float
    thresholds: dict[str, float] = {}
    """Those of the prompt set's interactions that were used in place of `threshold`."""
    prompt_set_version: int | None
    skipped_queries: list[Query] = []
    """Those of `queries` that could give no result in any image, since the model does not know a word of theirs."""


class InteractionExample(Message):
    """A person who does `verb` with `object`."""

    verb: Label
    object: Label
    person_box: Box
    object_box: Box


class ExampleImage(_NullIsUnset):
    image: ImageFile
    examples: Examples = []
    clicks: Clicks = []
    """Each is stored as an example with a box, after `examples`."""
    interactions: Annotated[list[InteractionExample], Field(max_length=MAX_INTERACTIONS_PER_IMAGE, fail_fast=True)] = []
    complete: StrictBool = False
    """Every object of the set's classes is boxed on this image, so the rest is background."""

    @model_validator(mode="after")
    def _check_not_bare(self) -> Self:
        if not (self.examples or self.clicks or self.interactions or self.complete):
            raise ValueError("must have at least 1 item in `examples`, `clicks` or `interactions`, or be `complete`")
        return self


class ExampleImages(_NullIsUnset):
    images: Annotated[list[ExampleImage], Field(max_length=MAX_IMAGES_PER_REQUEST, fail_fast=True)] = []
    classes: ClassNames = []
    """Names to look for without an example."""
    thresholds: ThresholdsByLabel = {}
    """By label. In an addition, other classes keep theirs."""

    @model_validator(mode="after")
    def _check_not_bare(self) -> Self:
        if not (self.images or self.classes):
            raise ValueError("there must be at least 1 item in `images` or `classes`")
        return self


class SetUpdate(_NullIsUnset):
    thresholds: ThresholdsByLabel = {}
    """By label. Other classes keep theirs."""
    remove_thresholds: ClassNames = []
    """The labels that go back to the default threshold."""
    remove_classes: ClassNames = []
    """Names to look for no longer. Their examples stay."""


class Thresholds(Message):
    thresholds: ThresholdsByLabel
    """By label. A class that is left out has the model's default."""


class SuggestedThresholds(Message):
    thresholds: dict[str, float]
    """By label."""
    warnings: list[str]
    """Why a class has no suggestion."""
    prompt_set_version: int


class ModelInfo(Message):
    name: str
    fingerprint: str
    """Of the detector's weights and precision. Results can be compared while this and `version` stay the same."""
    threshold: float
    """The default for detection."""
    interaction_threshold: float
    """The default for interactions."""
    version: str
    """Of Lookalike."""


class Target(Message):
    """What a call is about, and on what condition. An operation says which of these it takes."""

    name: SetName = ""
    id: str = ""
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] = ""
    draft: str = ""
    create_only: bool = False
    if_version: Annotated[int, Field(ge=1, lt=2**31)] | None = None


class Draft(Message):
    id: str


class StoredExample(_Scoped):
    id: str
    label: str
    box: list[float]
    image_sha256: str
    """Of the file that the box was drawn on."""


class StoredInteraction(Message):
    id: str
    verb: str
    object: str
    person_box: list[float]
    object_box: list[float]
    image_sha256: str


class CompleteImage(Message):
    """Says that every object of the set's classes is boxed on this image."""

    id: str
    image_sha256: str


class PromptSet(Message):
    name: str
    version: int
    """Goes up with each change, and never repeats under one name."""
    examples: list[StoredExample]
    interactions: list[StoredInteraction] = []
    complete_images: list[CompleteImage] = []
    classes: list[str] = []
    """Names to look for without an example."""
    thresholds: dict[str, float] = {}
    """By label. They apply to a detection request that gives no `threshold`."""
    warnings: list[str] = []
    """About the examples that this very call wrote. They are not stored."""

    @property
    def labels(self) -> set[str]:
        """The classes that it looks for, by example or by name."""
        return {each.label for each in self.examples if not each.negative}.union(self.classes)


class PromptSetSummary(Message):
    name: str
    version: int
    example_count: int
    interaction_count: int = 0


class PromptSetList(Message):
    prompt_sets: list[PromptSetSummary]
