"""One request about one image: what its questions share, and those of them that go to the tower."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from lookalike.service.detection.detector import Detector
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.planning import TileBudget
from lookalike.service.interactions.answers import Answer, Spelt
from lookalike.service.interactions.config import LEAST_PAIR_SCORE, OPEN_VERB, TAUGHT_VERB, UNSEEN_SHARE
from lookalike.service.interactions.contact import is_wearing, pair_nearness
from lookalike.service.interactions.glances import glance, pairs_to_show
from lookalike.service.interactions.network import Pairs
from lookalike.service.interactions.open_objects import with_found_objects, with_given_objects
from lookalike.service.interactions.open_verbs import verb_cues
from lookalike.service.interactions.people import (
    People,
    action_probabilities,
    best_by_person,
    dealing_probabilities,
    find_people,
    in_view,
)
from lookalike.service.interactions.questions import Question
from lookalike.service.interactions.taught import MeanExample, doings_of, likeness_cues

CROWDED = "the image has more people or objects than the model weighs at a time; ask about the rest by their boxes"

Judge = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the rows of some pairs, and what the tower sees of them, to the probabilities of verbs."""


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

    def tower_scores(self, pairs: Pairs, named_P: np.ndarray, questions: Sequence[Question], thing: str) -> np.ndarray:
        """[P, C]: for open and taught verbs with one object. `named_P` is that each pair's object is that one."""
        tower, involved_P = self.detector.tower, named_P * pairs.confidence_P
        scores_PC, verbs = np.zeros((len(named_P), len(questions))), dict[int, str]()

        @cache
        def contact() -> np.ndarray:
            return named_P * pairs.sureness_P * pair_nearness(pairs.boxes_P24, self.people().boxes_N4)

        def taught(examples: MeanExample, rows: np.ndarray, glances_MD: np.ndarray) -> np.ndarray:
            cues_MF = likeness_cues(doings_of(tower, glances_MD), pairs.traits_PV[rows], examples.likeness_V)
            return TAUGHT_VERB.probabilities(cues_MF)[:, None]

        def by_words(_: np.ndarray, glances_MD: np.ndarray) -> np.ndarray:
            return OPEN_VERB.probabilities(verb_cues(tower, glances_MD, [*verbs.values()], thing))

        for at, question in enumerate(questions):
            verb, examples = question.spelt[0], question.verb.examples
            if examples is not None:
                likely_P = examples.credited(involved_P, contact())
                scores_PC[:, [at]] = self._glanced(pairs, likely_P, partial(taught, examples))
            elif is_wearing(verb):
                scores_PC[:, at] = self._worn(pairs, contact(), verb, thing)
            else:
                verbs[at] = verb
        if verbs:
            scores_PC[:, [*verbs]] = self._glanced(pairs, involved_P, by_words)
        return scores_PC

    def open_object_answers(self, questions: Sequence[Question]) -> list[Answer]:
        if not questions or not len((people := self.people()).boxes_N4):
            return []
        answers = []
        for (verb, thing), _, _, absent_as in questions:
            doing_N = dealing_probabilities(self.detector, self.image, people, verb, thing)
            if absent_as:
                answers += self._people_in_view().not_doing(absent_as, doing_N, self.default_threshold)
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
        doing_N = best_by_person(self.people().boxes_N4, people_P4, scores_P)
        self._doing[absent_as] = np.maximum(self._doing.get(absent_as, 0), doing_N)

    def absent_answers(self, questions: Iterable[Question]) -> list[Answer]:
        """Of queries that go by pairs, once all that people do has been noted."""
        answers = []
        for spelt, verb in {each.absent_as: each.verb for each in questions if each.absent_as}.items():
            doing_N = self._doing.get(spelt, np.zeros(len(self.people().boxes_N4)))
            uses_tower = verb.is_open or verb.examples is not None  # a model that knows the verb fetches none
            people = self._people_in_view() if uses_tower and is_wearing(spelt[0]) else self.people()
            answers += people.not_doing(spelt, doing_N, self.default_threshold)
        return self._passing(answers)

    def _people_in_view(self) -> People:
        people = self.people()
        return in_view(self.detector, self.image, people) if self.people_N4 is None and len(people.boxes_N4) else people

    def _passing(self, answers: list[Answer]) -> list[Answer]:
        return [answer for answer in answers if answer.score >= self.threshold]

    def _glanced(self, pairs: Pairs, likely_P: np.ndarray, judge: Judge) -> np.ndarray:
        """[P, C], or [P, 1] if the tower is shown no pair. `likely_P` is the score of each without a verb."""
        rows, crowded = pairs_to_show(pairs.boxes_P24, likely_P, exact=self.is_exact)
        if crowded:
            self.caps[CROWDED] = None
        if not len(rows):
            return UNSEEN_SHARE * likely_P[:, None]
        judged_MC = judge(rows, glance(self.detector, self.image, pairs.boxes_P24[rows]))
        shares_PC = np.full((len(likely_P), judged_MC.shape[1]), UNSEEN_SHARE)
        shares_PC[rows] = judged_MC
        return shares_PC * likely_P[:, None]

    def _worn(self, pairs: Pairs, contact_P: np.ndarray, verb: str, thing: str) -> np.ndarray:
        """[P]: that the object is on the person, tempered by the tower's opinion of that person."""
        if contact_P.max() < LEAST_PAIR_SCORE or not len((people := self.people()).boxes_N4):
            return UNSEEN_SHARE * contact_P
        wearing_N = people.sureness_N * dealing_probabilities(self.detector, self.image, people, verb, thing)
        return contact_P * np.sqrt(best_by_person(pairs.boxes_P24[:, 0], people.boxes_N4, wearing_N))
