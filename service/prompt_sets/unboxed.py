"""A warning for an image that is marked as complete, though most of its objects plainly have no box."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lookalike.models.overlap import best_iou
from lookalike.quoting import quoted
from lookalike.service.detection.classes import ClassList, Target
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.head import run_head
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.merging import distinct
from lookalike.service.schema.messages import MAX_LABELS_PER_DETECTION, StoredExample

SURE_SCORE, SAME_OBJECT_IOU, LEAST_UNBOXED = 0.5, 0.3, 3


def plain_objects(detector: Detector, image: EncodedImage, own: ClassList) -> Detections:
    """In pixels: what the image's own examples are sure of, in one pass over the whole of it."""
    targets = [Target.of(label, each, None) for label, each in own.positives.items()][:MAX_LABELS_PER_DETECTION]
    if not targets:
        return Detections.merge([])
    output = run_head(detector, image.whole, targets)
    found = output.detections(output.logits_P)
    found = found.select(found.scores_N >= SURE_SCORE)
    found = found.select(distinct(found.boxes_N4, SAME_OBJECT_IOU))
    return found._replace(boxes_N4=found.boxes_N4 * np.tile(image.pyramid.file_wh, 2))


def about_unboxed(plain: Detections, examples: Sequence[StoredExample], field: str) -> list[str]:
    """`examples` are all that the set now has on the image."""
    marked_M4 = np.reshape([each.box for each in examples], (-1, 4))
    unboxed = Counter(plain.labels_N[best_iou(plain.boxes_N4, marked_M4) < SAME_OBJECT_IOU])
    boxed = Counter(each.label for each in examples if not each.negative)
    return [
        f"{field}: it is marked as complete, but about {count} more objects look like {quoted(label)} and have no box. "
        "If they are such objects, the set will learn to miss them: box them, or take the mark away"
        for label, count in sorted(unboxed.items())
        if count >= max(LEAST_UNBOXED, boxed[label] + 1)
    ]
