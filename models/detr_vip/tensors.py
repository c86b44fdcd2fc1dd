"""What the parts of the network hand to each other."""

from typing import NamedTuple

from torch import Tensor


class ImageFeatures(NamedTuple):
    """Everything about an image that does not depend on a prompt."""

    levels: list[Tensor]
    """[B, H, W, D] maps, finest first."""
    appearance_BHWA: Tensor | None = None
    """Compact design: the frozen tower's own features, on the grid of the last level."""


class Prompts(NamedTuple):
    """The parts of a prompt vector. A class prototype is the plain mean of such vectors."""

    semantic_BKD: Tensor
    """The paper's learned prompt."""
    appearance_BKA: Tensor
    """Frozen features pooled inside the example boxes, which carry over to classes that training never saw."""
    size_BK3: Tensor
    """See `SIZE_WIDTH`."""
    valid_BK: Tensor
    """False where an image has fewer than K prompts."""


class Match(NamedTuple):
    """Compact design: how alike the image and the prompts look, judged once before the encoder."""

    likeness_BTK: Tensor
    peak_BK: Tensor
    """Each prompt's best likeness anywhere in the image."""
    open_BK: Tensor
    """The prompts that the gate judged present."""


class Memory(NamedTuple):
    """The encoder's output."""

    levels: list[Tensor]
    semantic_BKD: Tensor
    """The prompts, updated by fusion."""
    gate_logits: list[Tensor]
    """[B, T, K] from each gate, for its supervision."""
    match: Match | None = None


class Prediction(NamedTuple):
    logits_BQK: Tensor
    boxes_BQ4: Tensor
    appearance_BQA: Tensor | None = None
    """Compact design's decoder: the unit-length appearance inside each box."""


class Proposals(NamedTuple):
    prediction: Prediction
    content_BQD: Tensor
    token_BQ: Tensor
    """Which of the memory's tokens each proposal came from."""


class ExtraQueries(NamedTuple):
    """Queries that training appends to the proposals, for denoising."""

    content_BQD: Tensor
    boxes_BQ4: Tensor
    allowed_BQQ: Tensor
    """Which query may attend to which, over the proposals and then these."""
