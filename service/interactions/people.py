"""Questions about each person as a whole: actions, dealings with an open object, and what they do not do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookalike.models.everyday import doing_sentence, thing_sentence
from lookalike.models.overlap import iou
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.classes import NO_CLASSES
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.merging import distinct
from lookalike.service.detection.pipeline import search
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import gather_prompts
from lookalike.service.detection.rescoring import logit
from lookalike.service.interactions import config
from lookalike.service.interactions.answers import Answer, Spelt
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.text.matching import Fit
from lookalike.service.text.phrases import action_phrase, noun_phrase, pair_phrase


class People(NamedTuple):
    boxes_N4: np.ndarray
    scores_N: np.ndarray
    """The detector's."""
    sureness_N: np.ndarray
    """That each is a person."""
    crowded: bool = False

    def doing(self, spelt: Spelt, probabilities_N: np.ndarray, *, absent: bool = False) -> list[Answer]:
        scores = (self.sureness_N * probabilities_N).tolist()
        return [Answer(score, spelt, box_4[None], absent) for score, box_4 in zip(scores, self.boxes_N4, strict=True)]

    def not_doing(self, spelt: Spelt, probabilities_N: np.ndarray, threshold: float) -> list[Answer]:
        """Mirrored about `threshold`, so that no one reaches it both for doing a thing and for not doing it."""
        return self.doing(spelt, sigmoid(2 * logit(threshold) - logit(probabilities_N)), absent=True)


def best_by_person(people_N4: np.ndarray, others_M4: np.ndarray, scores_M: np.ndarray) -> np.ndarray:
    """[N]: each one's highest score, among those of the other boxes that show the same person."""
    return ((iou(people_N4, others_M4) > config.SAME_PERSON_IOU) * scores_M).max(1, initial=0)


def find_people(detector: Detector, image: EncodedImage, given_N4: np.ndarray | None, budget: TileBudget) -> People:
    if given_N4 is not None:
        return People(given_N4, np.ones(len(given_N4)), np.ones(len(given_N4)))
    if not (names := detector.class_names.read(["person"])).prompts:
        raise InvalidRequest("this detector cannot find people by name, so give their boxes", "person_boxes")
    prompts = gather_prompts(detector, NO_CLASSES, NO_CLASSES, names)
    found, crowded = search(detector, image, prompts, config.LEAST_PERSON_SCORE, budget=budget)
    boxes_N4, scores_N, _ = found.select(distinct(found.boxes_N4, config.SAME_PERSON_IOU))
    sureness_N = np.interp(scores_N, [config.LEAST_PERSON_SCORE, config.SURE_PERSON_SCORE], [0, 1])
    crowded |= bool((scores_N[config.MAX_PEOPLE :] >= detector.default_threshold).any())
    kept = slice(config.MAX_PEOPLE)
    return People(boxes_N4[kept], scores_N[kept], sureness_N[kept], crowded)


def action_probabilities(detector: Detector, image: EncodedImage, people: People, actions: Sequence[str]) -> np.ndarray:
    """[N, K]. There must be a person."""
    tower, pictures_ND = detector.tower, detector.people_crops.describe(image, people.boxes_N4)
    sentences_KD = tower.read([doing_sentence(action_phrase(action)) for action in actions])
    fit = Fit.of(pictures_ND, sentences_KD, tower.doings_RD, config.SAME_ACTION)
    return config.ACTION.probabilities(np.dstack([fit.leads_NK, fit.standings_NK]))


def dealing_probabilities(detector: Detector, image: EncodedImage, people: People, verb: str, thing: str) -> np.ndarray:
    """[N]: that each does `verb` with a `thing`, as seen whole or from the shoulders up. There must be a person."""
    tower, views_M4 = detector.tower, np.concatenate([people.boxes_N4, _heads(people.boxes_N4, image)])
    pictures_MD = detector.people_crops.describe(image, views_M4)
    sentences_2D = tower.read([*map(doing_sentence, (pair_phrase(verb, thing), f"without {noun_phrase(thing)}"))])
    logits_M2, leads_M2, _ = Fit.of(pictures_MD, sentences_2D, tower.everyday["doings"], config.SAME_MEANING)
    cues_M2 = np.stack([leads_M2[:, 0], logits_M2[:, 0] - logits_M2[:, 1]], 1)
    return config.OPEN_OBJECT.probabilities(cues_M2).reshape(2, -1).max(0)


def in_view(detector: Detector, image: EncodedImage, people: People) -> People:
    """Each only as sure as it is that their head shows: a stray shoulder wears no helmet. There must be a person."""
    tower, pictures_ND = detector.tower, detector.people_crops.describe(image, _heads(people.boxes_N4, image))
    fit = Fit.of(pictures_ND, tower.read([thing_sentence("person's head")]), tower.things_RD, config.SAME_MEANING)
    shown_N = config.IN_VIEW.probabilities(np.column_stack([people.scores_N, fit.standings_NK]))
    return people._replace(sureness_N=shown_N)


def _heads(people_N4: np.ndarray, image: EncodedImage) -> np.ndarray:
    size_2 = np.array([image.width, image.height])
    width_N, height_N = ((people_N4[:, 2:] - people_N4[:, :2]) * size_2).T
    sides_N2 = width_N.clip(*(share * height_N for share in config.HEAD_SHARES))[:, None] / size_2
    corner_N2 = np.stack([(people_N4[:, 0] + people_N4[:, 2] - sides_N2[:, 0]) / 2, people_N4[:, 1]], 1)
    return np.concatenate([corner_N2, corner_N2 + sides_N2], 1, dtype=np.float32)
