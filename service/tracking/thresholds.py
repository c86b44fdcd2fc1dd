"""Tracking needs the boxes under the threshold, but a reply names a set's thresholds only if its request gave none."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from lookalike.service.schema.messages import Detection, DetectResponse

WEAK_SHARE = 0.5
"""A box with this share of its threshold may continue a track, but not start one."""
CONVINCING_SCORE, CONVINCING_STRENGTH, CLEAR_SCORE = 0.5, 7 / 3, 0.7
"""A name also finds blurs, reflections and parts, which stay just over the threshold frame after frame. So once it has
scored `CLEAR_SCORE` in a scene, its tracks need one box with this score or, at a low threshold, this strength."""
SLACK = 1e-3


class Thresholds(NamedTuple):
    common: float
    by_label: Mapping[str, float] = {}
    source: tuple[str, int | None] | None = None
    """The model and the version of the prompt set that they are of."""
    names: frozenset[str] = frozenset()
    """The labels that were asked for by name."""

    @classmethod
    def of(cls, reply: DetectResponse, names: Iterable[str]) -> Self:
        """From the reply to the caller's own request."""
        return cls(reply.threshold, reply.thresholds, (reply.model, reply.prompt_set_version), frozenset(names))

    def hold_for(self, reply: DetectResponse) -> bool:
        return self.source == (reply.model, reply.prompt_set_version)

    @property
    def to_ask(self) -> float:
        """The `threshold` of a request whose reply is to be tracked."""
        return WEAK_SHARE * min([self.common, *self.by_label.values()])

    def is_usable(self, found: Detection) -> bool:
        return found.score >= WEAK_SHARE * self.by_label.get(found.label, self.common)

    def strength(self, found: Detection) -> float:
        """The odds of its score over those of its threshold."""
        return _odds(found.score) / _odds(self.by_label.get(found.label, self.common))

    def is_clear_name(self, found: Detection) -> bool:
        return found.score >= CLEAR_SCORE and found.label in self.names

    def is_convincing(self, found: Detection) -> bool:
        return found.score >= CONVINCING_SCORE or self.strength(found) >= CONVINCING_STRENGTH


def _odds(score: float) -> float:
    return (score + SLACK) / (1 - score + SLACK)
