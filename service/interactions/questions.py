"""From a request's queries, in the caller's words, to what the model is asked."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from lookalike.models.inp_cc.config import Vocabulary
from lookalike.quoting import quoted
from lookalike.service.interactions.answers import Spelt
from lookalike.service.interactions.network import Network
from lookalike.service.interactions.taught import MeanExample, Taught
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import Query
from lookalike.service.schema.negation import ABOUT_NEGATION, is_negated
from lookalike.service.text.vocabulary import Names, plain, root

MAX_WORDS = 2_000
"""Different verbs and objects in one request. Each new one costs a pass of the text tower."""
MAX_QUESTIONS = 16_000
"""After each query without an object has become one for every object."""
MAX_OPEN_VERBS = 200
"""Each costs a pass of the text tower for each kind of object that it is first met with."""
MAX_OPEN_OBJECTS = 100
"""Queries whose object only the tower knows. Each may cost a detection."""
PARTICLE = re.compile(
    "about|across|after|against|along|apart|a?round|aside|at|away|back|behind|beside|by|down|for|from|in(side|to)?|near"
    "|off?|on(to)?|out|over|through|to(gether|wards?)?|under|up(on)?|with"
)
"""With which a verb of several words may end."""


class Verb(NamedTuple):
    text: str | None
    """For the model. None if it is open, or known only by example."""
    sure: bool
    examples: MeanExample | None = None
    is_open: bool = False
    """Whether the tower scores it by its words."""


class Thing(NamedTuple):
    text: str | None
    """For the model. None if it is found by example."""
    sure: bool
    label: str | None = None
    """Of its examples."""
    is_open: bool = False
    """Whether the tower scores it. Its `text` is then None too."""


class Question(NamedTuple):
    spelt: tuple[str, str]
    """The verb and the object, for the reply."""
    verb: Verb
    thing: Thing
    absent_as: Spelt | None = None
    """The query that asks who does not do this, which may leave out the object."""

    @property
    def sure(self) -> bool:
        return self.verb.sure and self.thing.sure


class Questions:
    def __init__(self, network: Network, vocabulary: Vocabulary, taught: Taught, labels: Sequence[str]) -> None:
        """`labels` are those of the examples of objects, in the request and in its prompt set."""
        self._network, self._vocabulary, self._taught, self._labels = network, vocabulary, taught, labels
        self._by_root = {root(label): label for label in labels}
        self._taught_labels = {root(label): label for label in taught.objects.positives}
        self._verb_meaning, self._thing = cache(network.verbs.look_up), cache(self._read_object)
        self.warnings: dict[str, None] = {}

    def of(self, queries: Sequence[Query] | None) -> list[Question]:
        """None stands for the default ones."""
        asked = [(*each, None) for each in self._defaults()] if queries is None else self._expanded(queries)
        questions = [
            Question((verb, thing), self._read_verb(verb, thing), self._thing(thing), absent_as)
            for verb, thing, absent_as in asked
        ]
        if (count := sum(each.thing.is_open for each in questions)) > MAX_OPEN_OBJECTS:
            raise InvalidRequest(f"{count:,} have an open object; the limit is {MAX_OPEN_OBJECTS}", "queries")
        if (count := len({each.spelt[0] for each in questions if each.verb.is_open})) > MAX_OPEN_VERBS:
            raise InvalidRequest(f"{count:,} open verbs; the limit is {MAX_OPEN_VERBS}", "queries")
        return questions

    def is_action(self, query: Query) -> bool:
        """Whether it asks who does not do something that has no object, and that only the tower knows."""
        return query.absent and query.object is None and self._read_verb(query.verb, "").is_open

    def _defaults(self) -> list[tuple[str, str]]:
        by_example = [(verb, label) for label in self._labels for verb in self._vocabulary.verbs]
        named = [each for each in self._vocabulary.classes if not self._labels or root(each[1]) not in self._by_root]
        return _limited(self._taught.classes or [*named, *by_example])

    def _expanded(self, queries: Sequence[Query]) -> list[tuple[str, str, Spelt | None]]:
        asked = dict.fromkeys(((query.verb, query.object), query.absent) for query in queries)
        if (count := len({word for each, _ in asked for word in each if word})) > MAX_WORDS:
            raise InvalidRequest(f"{count:,} different verbs and objects; the limit is {MAX_WORDS:,}", "queries")
        classes: list[tuple[str, str, Spelt | None]] = []
        for (verb, thing), absent in asked:
            classes, absent_as = _limited(classes), (verb, thing) if absent else None
            classes += [(verb, each, absent_as) for each in ([thing] if thing else self._any_object(verb))]
        return _limited(list(dict.fromkeys(classes)))

    def _any_object(self, verb: str) -> list[str]:
        if self._read_verb(verb, "").is_open:
            self._check_lone(verb)
        meaning = self._verb_meaning(verb)
        names = self._network.objects_of(meaning.name if meaning.known else verb)
        if not (own := self._taught_labels | self._by_root):
            return list(names)
        taught = [label for key, label in self._taught_labels.items() if key not in self._by_root]
        return [*self._labels, *taught, *(name for name in names if root(name) not in own)]

    def _check_lone(self, open_verb: str) -> None:
        """The tower is shown only pairs with objects that are known, or that have examples."""
        advice = "give the object apart from the verb, or ask for it all as an action"
        if (words := plain(open_verb).split())[1:] and not PARTICLE.fullmatch(words[-1]):
            raise InvalidRequest(f"the verb {quoted(open_verb)} seems to hold its object: {advice}", "queries")
        known = f"the {len(self._vocabulary.objects)} objects that the model knows, and any that have examples"
        self._warn(f"the verb {quoted(open_verb)} was tried only with {known}", f". For another, {advice}")

    def _read_verb(self, verb: str, thing: str) -> Verb:
        if (examples := self._taught.mean_example(verb, thing)) is not None:
            return Verb(self._network.verbs.exactly(verb), True, examples)
        _refuse_negation(verb, self._network.verbs)
        name, known, warning = self._verb_meaning(verb)
        if not known and not self._network.reads_any_word:
            return Verb(None, True, is_open=True)
        self._warn(warning, "" if known else ". Its scores are guesses, kept under the default threshold")
        return Verb(name if known else self._network.verbs.base_form(verb), known)

    def _read_object(self, thing: str) -> Thing:
        objects = self._network.objects
        if self._labels and (label := thing if thing in self._labels else self._by_root.get(root(thing))):
            return Thing(None, True, label)
        if self._taught_labels and root(thing) in self._taught_labels and not objects.exactly(thing):
            return Thing(None, True, self._taught_labels[root(thing)])
        _refuse_negation(thing, objects)
        name, known, warning = objects.look_up(thing)
        if known:
            self._warn(warning, "")
            return Thing(name, True)
        if self._network.reads_any_word:
            self._warn(warning, ". Its scores are guesses, kept under the default threshold")
            return Thing(objects.base_form(thing), False)
        return Thing(None, True, is_open=True)

    def _warn(self, warning: str, consequence: str) -> None:
        if warning:
            self.warnings[warning + consequence] = None


def skipped(queries: Sequence[Query], answerable: Sequence[Question]) -> list[Query]:
    """The queries that led to none of the questions."""
    covered = {key for (verb, thing), *_ in answerable for key in ((verb, thing), (verb, None))}
    return [query for query in queries if (query.verb, query.object) not in covered]


def _refuse_negation(text: str, known: Names) -> None:
    if is_negated(text) and not known.exactly(text):
        raise InvalidRequest(f"{quoted(text)} {ABOUT_NEGATION}", "queries")


def _limited[T](classes: list[T]) -> list[T]:
    if len(classes) > MAX_QUESTIONS:
        raise InvalidRequest(
            f"more than {MAX_QUESTIONS:,} combinations of a verb and an object, which is the limit. "
            "Name the objects, or ask in parts",
            "queries",
        )
    return classes
