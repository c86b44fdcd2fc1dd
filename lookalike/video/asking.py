"""What `lookalike watch` asks the service about a frame."""

import uuid
from typing import Any, NamedTuple

from lookalike.client.blocking import Client
from lookalike.client.doings import count_doings, label_of
from lookalike.client.notices import require_counts, warn
from lookalike.service.schema.messages import DetectResponse
from lookalike.service.tracking.scene import PERSON, Doings
from lookalike.service.tracking.thresholds import Thresholds
from lookalike.video.source import Frame

Line = dict[str, Any]


class Question(NamedTuple):
    search: dict[str, Any]
    """The fields of each request, but for its image."""
    examples: list[Any]
    """On the first frame."""
    wants_interactions: bool


class Candidates(NamedTuple):
    """The objects or people to track, with those under the threshold."""

    reply: DetectResponse
    thresholds: Thresholds


class Answer(NamedTuple):
    fields: Line
    candidates: Candidates | None = None
    doings: Doings | None = None


class Asker:
    def __init__(self, client: Client, question: Question, *, tracks: bool) -> None:
        self.client, self._question, self._tracks = client, question, tracks
        self._search = dict(question.search)
        self._own_set: str | None = None
        self._thresholds: Thresholds | None = None

    def learn_from_first(self, frame: Frame) -> None:
        """Examples reach other images only as a prompt set, so one is stored until `close`."""
        if self._question.examples and not self._own_set:
            images = [{"image": frame.jpeg(), "examples": self._question.examples}]
            stored = self.client.put_prompt_set(f"watch-{uuid.uuid4().hex}", images)  # type: ignore[arg-type]
            self._own_set = self._search["prompt_set"] = stored.name
            warn(stored.warnings)

    def close(self) -> None:
        if self._own_set:
            self.client.delete_prompt_set(self._own_set)

    def ask(self, frame: Frame) -> Answer:
        """From any thread."""
        image, search = frame.jpeg(), self._search
        if self._question.wants_interactions:
            result = self.client.interactions(image, **search)
            fields = result.model_dump() | {"counts": count_doings(result, search)}
            people = self._candidates(image, {"classes": [PERSON]}) if self._tracks else None
            return Answer(fields, people, [(label_of(each), each) for each in result.interactions])
        if not self._tracks:
            require_counts(detected := self.client.detect(image, **search))
            return Answer(detected.model_dump())
        reply, thresholds = objects = self._candidates(image, search)
        require_counts(reply)
        usual = {"threshold": thresholds.common, "thresholds": dict(thresholds.by_label)}
        return Answer(reply.model_dump() | usual, objects)

    def _candidates(self, image: bytes, search: dict[str, Any]) -> Candidates:
        """The request as it stands is sent first, and after a change of set or model, to learn its thresholds."""

        def lowered(thresholds: Thresholds) -> DetectResponse:
            return self.client.detect(image, **search | {"threshold": thresholds.to_ask, "max_detections": None})

        thresholds = self._thresholds
        if thresholds is None or not thresholds.hold_for(reply := lowered(thresholds)):
            thresholds = self._thresholds = Thresholds.of(self.client.detect(image, **search))
            reply = lowered(thresholds)
        if limit := search.get("max_detections"):
            if (count := sum(thresholds.strength(each) >= 1 for each in reply.detections)) > limit:
                reply.truncated = True
                reply.warnings.append(f"{count} objects were found, and max_detections keeps the best {limit}")
            reply.detections = sorted(reply.detections, key=lambda each: thresholds.strength(each) < 1)[:limit]
            reply.detections.sort(key=lambda each: -each.score)
        return Candidates(reply, thresholds)
