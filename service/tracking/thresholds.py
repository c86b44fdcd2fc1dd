"""Tracking needs the boxes under the threshold, but a reply names a set's thresholds only if its request gave none."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from lookalike.service.schema.messages import Detection, DetectResponse

WEAK_SHARE = 0.5
"""A box with this share of its threshold may continue a track, but not start one."""
SLACK = 1e-3


class Thresholds(NamedTuple):
    common: float
    by_label: Mapping[str, float] = {}
    source: tuple[str, int | None] | None = None
    """The model and the version of the prompt set that they are of."""

    @classmethod
    def of(cls, reply: DetectResponse) -> Self:
        """From the reply to the caller's own request."""
        return cls(reply.threshold, reply.thresholds, (reply.model, reply.prompt_set_version))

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


def _odds(score: float) -> float:
    return (score + SLACK) / (1 - score + SLACK)
