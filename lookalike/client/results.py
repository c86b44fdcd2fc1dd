"""The service's replies, with ways to look at them and to pass them on."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image
from pydantic import Field

from lookalike.client.inputs import ImageLike, image_file
from lookalike.service.schema.messages import DetectResponse, InteractionResponse, Message
from lookalike.service.tracking.messages import Event, Totals, TrackedDetection, TrackedInteraction

if TYPE_CHECKING:
    import supervision

MAX_DENSE_BYTES = 2**28
"""Masks that would take more as one array stay in a `supervision.CompactMask`."""


class DetectResult(DetectResponse):
    def draw(self, image: ImageLike) -> Image.Image:
        """An upright copy of the image that was asked about, with the boxes and the counts on it."""
        from lookalike.client.drawing import draw_detections

        return draw_detections(image_file(image, compress=False), self)

    def to_supervision(self) -> supervision.Detections:
        """A `class_id` is the label's place in `sorted(counts)`, so it is the same for every image of one prompt."""
        import supervision

        masks = [each.mask.model_dump() for each in self.detections if each.mask]
        compact = supervision.CompactMask.from_coco_rle(masks, image_shape=(self.height, self.width)) if masks else None
        ids = {label: index for index, label in enumerate(sorted(self.counts))}
        return supervision.Detections(
            xyxy=np.array([each.box for each in self.detections], np.float32).reshape(-1, 4),
            mask=compact.to_dense() if compact and math.prod(compact.shape) <= MAX_DENSE_BYTES else compact,
            confidence=np.array([each.score for each in self.detections], np.float32),
            class_id=np.array([ids[each.label] for each in self.detections], int),
            data={"class_name": np.array([each.label for each in self.detections], str)},
        )


class InteractionResult(InteractionResponse):
    def draw(self, image: ImageLike) -> Image.Image:
        """An upright copy of the image that was asked about, with each person joined to their object."""
        from lookalike.client.drawing import draw_interactions

        return draw_interactions(image_file(image, compress=False), self)


class FrameFields(Message):
    frame_id: int
    """The frame's place among those given, from 0."""
    image: Any = Field(exclude=True, repr=False)
    """As it was given."""
    dropped_frames: int
    events: list[Event]
    totals: Totals | None = None
    restarted: bool = False
    """True if the stream broke before this frame, so that tracks and totals have started again."""


class FrameResult(DetectResult, FrameFields):
    detections: list[TrackedDetection]  # type: ignore[assignment]


class InteractionFrameResult(InteractionResult, FrameFields):
    interactions: list[TrackedInteraction]  # type: ignore[assignment]
    people: list[TrackedDetection]
