"""Which box is the object, once the tower has said that a person has to do with a thing that has an open name."""

import numpy as np

from lookalike.service.detection.candidates import find_candidates
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.geometry import EVERYWHERE
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.naming import name_boxes, scan_sighting
from lookalike.service.detection.planning import TileBudget
from lookalike.service.interactions.answers import Answer
from lookalike.service.interactions.config import GIVEN_OBJECT
from lookalike.service.interactions.contact import nearness
from lookalike.service.interactions.people import People


def with_found_objects(
    detector: Detector, image: EncodedImage, people: People, thing: str, answers: list[Answer], budget: TileBudget
) -> list[Answer]:
    """Each with the likeliest box of that name near its person. It keeps no box if there is none at all."""
    candidates = find_candidates(detector, image, EVERYWHERE, people.boxes_N4)
    if not len(candidates.scores_N):
        return answers
    (sighting,) = name_boxes(detector, image, [thing], candidates, EVERYWHERE)
    found = scan_sighting(detector, image, sighting, detector.config.least_score, EVERYWHERE, budget).found
    return [
        answer._replace(boxes_N4=np.stack([answer.boxes_N4[0], found.boxes_N4[(near_M * found.scores_N).argmax()]]))
        for answer, near_M in zip(answers, _nearness(answers, found.boxes_N4, people), strict=True)
    ]


def with_given_objects(
    detector: Detector, image: EncodedImage, people: People, given_M4: np.ndarray, thing: str, answers: list[Answer]
) -> list[Answer]:
    """Each with every box. Its score falls if the box is far off, or does not look like that name."""
    pictures_MD = detector.thing_crops.describe(image, given_M4)
    fit = detector.tower.fit_names(pictures_MD, [thing], detector.config.naming.same_meaning)
    named_M = GIVEN_OBJECT.probabilities(np.hstack([fit.logits_NK, fit.leads_NK]))
    shares_NM = _nearness(answers, given_M4, people) * named_M
    return [
        answer._replace(score=answer.score * share, boxes_N4=np.stack([answer.boxes_N4[0], box_4]))
        for answer, shares_M in zip(answers, shares_NM.tolist(), strict=True)
        for share, box_4 in zip(shares_M, given_M4, strict=True)
    ]


def _nearness(answers: list[Answer], boxes_M4: np.ndarray, people: People) -> np.ndarray:
    return nearness(np.array([answer.boxes_N4[0] for answer in answers]), boxes_M4, people.boxes_N4)
