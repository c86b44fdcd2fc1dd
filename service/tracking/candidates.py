"""The requests that get a frame's boxes to track. The caller sends them, so it may wait in any way."""

from typing import Any, NamedTuple

from lookalike.service.schema.messages import DetectResponse
from lookalike.service.tracking.thresholds import Thresholds


class Candidates(NamedTuple):
    """The objects or people to track, with those under the threshold."""

    reply: DetectResponse
    thresholds: Thresholds


class CandidateSearch:
    """Until something is `found`, send the request with `changes`, and give the reply to `take`.

    It goes unchanged if its thresholds are not `known`, or if the set or the model has changed since, to learn them.
    """

    def __init__(self, known: Thresholds | None, max_detections: int | None, names: list[str] | None) -> None:
        self.found: Candidates | None = None
        self._thresholds, self._limit, self._names, self._has_learnt = known, max_detections, names or [], False

    @property
    def changes(self) -> dict[str, Any]:
        return {"threshold": self._thresholds.to_ask, "max_detections": None} if self._thresholds else {}

    def take(self, reply: DetectResponse) -> None:
        if (thresholds := self._thresholds) is None:
            self._thresholds, self._has_learnt = Thresholds.of(reply, self._names), True
        elif self._has_learnt or thresholds.hold_for(reply):
            usual = {"threshold": thresholds.common, "thresholds": dict(thresholds.by_label)}
            self.found = Candidates(reply.model_copy(update=usual | self._limited(reply, thresholds)), thresholds)
        else:
            self._thresholds = None

    def _limited(self, reply: DetectResponse, thresholds: Thresholds) -> dict[str, Any]:
        if not (limit := self._limit):
            return {}
        kept = sorted(reply.detections, key=lambda each: thresholds.strength(each) < 1)[:limit]
        fields: dict[str, Any] = {"detections": sorted(kept, key=lambda each: -each.score)}
        if (count := sum(thresholds.strength(each) >= 1 for each in reply.detections)) > limit:
            warning = f"{count} objects were found, and max_detections keeps the best {limit}"
            fields |= {"truncated": True, "warnings": [*reply.warnings, warning]}
        return fields
