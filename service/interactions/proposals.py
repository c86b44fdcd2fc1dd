"""Asking the detector for every person and object that the `small` model has a prototype for."""

import numpy as np

from lookalike.models.inp_cc.scene import NO_EVIDENCE, Proposals, shows_someone
from lookalike.models.overlap import areas
from lookalike.service.backends.engine import Engine, FeatureMaps


def propose_boxes(
    engine: Engine, maps: FeatureMaps, prototypes_KE: np.ndarray, look_basis: np.ndarray, *, people_given: bool = False
) -> Proposals:
    """People get a pass of their own, as a crowd would use up the queries. Without people, objects get none."""
    boxes, logits, count = [], [], len(prototypes_KE)
    for classes in (slice(0, 1), slice(1, None)):
        found = engine.detect(maps, prototypes_KE[classes], np.zeros(count, bool)[classes])
        boxes.append(found.boxes_Q4.clip(0, 1))
        logits.append(np.full((len(found.boxes_Q4), count), NO_EVIDENCE, np.float32))
        logits[-1][:, classes] = found.logits_QK
        if not people_given and not shows_someone(logits[0]):
            break
    boxes_Q4, logits_QK = np.concatenate(boxes), np.concatenate(logits)
    inside_Q = areas(boxes_Q4) > 1e-6
    return Proposals(boxes_Q4[inside_Q], logits_QK[inside_Q], maps["look"][0] @ look_basis)
