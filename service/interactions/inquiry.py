"""One request about one image: what its questions share, and those of them that go to the tower."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lookalike.service.detection.detector import Detector
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.planning import TileBudget
from lookalike.service.interactions.answers import Answer, Spelt
from lookalike.service.interactions.config import OPEN_VERB, TAUGHT_VERB, UNSEEN_SHARE
from lookalike.service.interactions.glances import glance, pairs_to_show
from lookalike.service.interactions.network import Pairs
from lookalike.service.interactions.open_objects import with_found_objects, with_given_objects
from lookalike.service.interactions.open_verbs import verb_cues
from lookalike.service.interactions.people import (
    People,
    action_probabilities,
    dealing_probabilities,
    find_people,
    in_view,
)
from lookalike.service.interactions.questions import Question
from lookalike.service.interactions.taught import doings_of, likeness_cues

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

    def tower_scores(
        self, pairs: Pairs, involved_P: np.ndarray, questions: Sequence[Question], thing: str
    ) -> np.ndarray:
        """[P, C]: for open and taught verbs with one object. `involved_P` is the score of each pair without a verb."""
        scores_PC = np.tile(UNSEEN_SHARE * involved_P[:, None], len(questions))
        rows, crowded = pairs_to_show(pairs.boxes_P24, involved_P, exact=self.is_exact)
        if crowded:
            self.caps[CROWDED] = None
        if not len(rows):
            return scores_PC
        glances_MD = glance(self.detector, self.image, pairs.boxes_P24[rows])
        if columns := [at for at, each in enumerate(questions) if each.verb.is_open]:
            cues_MCF = verb_cues(self.detector.tower, glances_MD, [questions[at].spelt[0] for at in columns], thing)
            scores_PC[np.ix_(rows, columns)] = involved_P[rows, None] * OPEN_VERB.probabilities(cues_MCF)
        if columns := [at for at, each in enumerate(questions) if not each.verb.is_open]:
            means_CV = np.array([questions[at].verb.examples_V for at in columns])
            cues_MCF = likeness_cues(doings_of(self.detector.tower, glances_MD), pairs.traits_PV[rows], means_CV)
            scores_PC[np.ix_(rows, columns)] = involved_P[rows, None] * TAUGHT_VERB.probabilities(cues_MCF)
        return scores_PC

    def open_object_answers(self, questions: Sequence[Question]) -> list[Answer]:
        if not questions or not len((people := self.people()).boxes_N4):
            return []
        answers = []
        for (verb, thing), _, _, absent_as in questions:
            doing_N = dealing_probabilities(self.detector, self.image, people, verb, thing)
            if absent_as:
                seen = in_view(self.detector, self.image, people) if self.people_N4 is None else people
                answers += seen.not_doing(absent_as, doing_N, self.default_threshold)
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
        """Of queries that go by pairs, once all that people do has been noted."""
        answers = []
        for spelt in dict.fromkeys(queries):
            doing_N = self._doing.get(spelt, np.zeros(len(self.people().boxes_N4)))
            answers += self.people().not_doing(spelt, doing_N, self.default_threshold)
        return self._passing(answers)

    def _passing(self, answers: list[Answer]) -> list[Answer]:
        return [answer for answer in answers if answer.score >= self.threshold]
