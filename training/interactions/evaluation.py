"""Scoring an exported interaction model through the code that serves it."""

from collections.abc import Mapping, Sequence

import numpy as np
from tqdm import tqdm

from lookalike.models.inp_cc.config import InteractionClass
from lookalike.service.detection.classes import NO_CLASSES
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.interactions.taught import NOTHING_TAUGHT, Taught
from lookalike.service.schema.fields import MAX_DETECTIONS
from lookalike.service.schema.messages import InteractionRequest, Query
from lookalike.training.interactions.average_precision import Found, average_precisions, scored_groups, scored_images
from lookalike.training.interactions.labels import InteractionImage, InteractionSet

LEAST_SCORE = 1e-4
"""The paper's."""


def recognise_all(
    recogniser: Recogniser,
    images: Sequence[InteractionImage],
    classes: Sequence[InteractionClass],
    taught: Taught = NOTHING_TAUGHT,
    threshold: float = LEAST_SCORE,
) -> list[Found]:
    queries, found = [Query(verb=verb, object=thing) for verb, thing in classes], []
    for each in tqdm(images, "Scoring", leave=False, disable=None):
        file = each.image.path.read_bytes()
        request = InteractionRequest(image=file, queries=queries, threshold=threshold, max_detections=MAX_DETECTIONS)
        reply = recogniser.recognise(request, NO_CLASSES, taught)
        pixels_N24 = np.array([[one.person_box, one.object_box] for one in reply.interactions]).reshape(-1, 2, 4)
        scores_N = np.array([one.score for one in reply.interactions])
        boxes_N24 = pixels_N24 / ([reply.width, reply.height] * 2)
        found.append(Found(boxes_N24, scores_N, [(one.verb, one.object or "") for one in reply.interactions]))
    return found


def mean_precisions(labelled: InteractionSet, found: Sequence[Found]) -> Mapping[str, tuple[float, int]]:
    """By group, the mean AP and the number of classes. `found` is of `scored_images`."""
    by_class = average_precisions(scored_images(labelled), found, eleven_points=labelled.table.benchmark is not None)
    return {
        name: (float(np.mean([by_class.get(each, 0) for each in classes])), len(classes))
        for name, classes in scored_groups(labelled).items()
        if classes
    }


def evaluate(recogniser: Recogniser, labelled: InteractionSet) -> Mapping[str, tuple[float, int]]:
    if not (classes := scored_groups(labelled)["full"]):
        raise ValueError(f"{labelled.source} shows no class often enough to score it")
    return mean_precisions(labelled, recognise_all(recogniser, scored_images(labelled), classes))
