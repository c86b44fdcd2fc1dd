"""One request about one image: what its questions share, and those of them that go to the tower."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lookalike.service.detection.detector import Detector
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.planning import TileBudget
from lookalike.service.interactions.answers import Answer, Spelt
from lookalike.service.interactions.config import PAIRS_PER_OBJECT, UNSEEN_SHARE
from lookalike.service.interactions.open_objects import with_found_objects, with_given_objects
from lookalike.service.interactions.open_verbs import pairs_to_show, verb_scores
from lookalike.service.interactions.people import People, action_probabilities, dealing_probabilities, find_people
from lookalike.service.interactions.questions import Question

CROWDED = "the image has more people or objects than the model weighs at a time; ask about the rest by their boxes"


@dataclass
class Inquiry:
    detector: Detector
    image: EncodedImage
    people_N4: np.ndarray | None
    objects_N4: np.ndarray | None
    """The boxes that the caller gave."""
    threshold: float
    default_threshold: float
    budget: TileBudget
    caps: dict[str, None] = field(default_factory=dict)
    """Warnings of the limits that were reached."""
    _people: People | None = None
    _doing: dict[Spelt, np.ndarray] = field(default_factory=dict)
    """For each `absent` query, each person's best score so far for doing that."""

    @property
    def is_exact(self) -> bool:
        """Whether boxes that overlap are still different ones."""
        return self.people_N4 is not None and self.objects_N4 is not None

    def people(self) -> People:
        if self._people is None:
            self._people = find_people(self.detector, self.image, self.people_N4, self.budget)
            if self._people.crowded:
                self.caps[CROWDED] = None
        return self._people

    def rescore_open_verbs(
        self, boxes_P24: np.ndarray, involved_PC: np.ndarray, questions: Sequence[Question], scores_PC: np.ndarray
    ) -> None:
        """Replaces the network's guesses in `scores_PC`. `involved_PC` is the score of each pair without its verb."""
        by_thing = defaultdict[str, list[int]](list)
        for column, question in enumerate(questions):
            if question.verb.is_open:
                by_thing[question.thing.text or question.spelt[1]].append(column)
        for thing, columns in by_thing.items():
            scores_PC[:, columns] *= UNSEEN_SHARE
            involved_P, verbs = involved_PC[:, columns[0]], [questions[column].spelt[0] for column in columns]
            rows, others = np.split(pairs_to_show(boxes_P24, involved_P, exact=self.is_exact), [PAIRS_PER_OBJECT])
            if (involved_P[others] >= self.default_threshold).any():
                self.caps[CROWDED] = None
            if len(rows):
                scores_MV = verb_scores(self.detector, self.image, boxes_P24[rows], involved_P[rows], verbs, thing)
                scores_PC[np.ix_(rows, columns)] = scores_MV

    def open_object_answers(self, questions: Sequence[Question]) -> list[Answer]:
        if not questions or not len((people := self.people()).boxes_N4):
            return []
        answers = []
        for (verb, thing), _, _, absent_as in questions:
            doing_N = dealing_probabilities(self.detector, self.image, people, verb, thing)
            if absent_as:
                self._doing[absent_as] = doing_N
            elif doers := self._passing(people.doing((verb, thing), doing_N)):
                if self.objects_N4 is None:
                    answers += with_found_objects(self.detector, self.image, people, thing, doers, self.budget)
                else:
                    answers += with_given_objects(self.detector, self.image, people, self.objects_N4, thing, doers)
        return self._passing(answers)

    def action_answers(self, actions: Sequence[tuple[str, bool]]) -> list[Answer]:
        """Each action comes with whether it is asked for as absent."""
        if not actions or not len((people := self.people()).boxes_N4):
            return []
        doing_NK, answers = action_probabilities(self.detector, self.image, people, [text for text, _ in actions]), []
        for (text, absent), doing_N in zip(actions, doing_NK.T, strict=True):
            spelt = text, None
            answers += (
                people.not_doing(spelt, doing_N, self.default_threshold) if absent else people.doing(spelt, doing_N)
            )
        return self._passing(answers)

    def note_doing(self, absent_as: Spelt, people_P4: np.ndarray, scores_P: np.ndarray) -> None:
        self._doing[absent_as] = np.maximum(self._doing.get(absent_as, 0), self.people().best_of(people_P4, scores_P))

    def absent_answers(self, queries: Iterable[Spelt]) -> list[Answer]:
        """Once all that people do has been noted."""
        answers = []
        for spelt in dict.fromkeys(queries):
            doing_N = self._doing.get(spelt, np.zeros(len(self.people().boxes_N4)))
            answers += self.people().not_doing(spelt, doing_N, self.default_threshold)
        return self._passing(answers)

    def _passing(self, answers: list[Answer]) -> list[Answer]:
        return [answer for answer in answers if answer.score >= self.threshold]
