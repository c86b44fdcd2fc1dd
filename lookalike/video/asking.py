"""What `lookalike watch` asks the service about a frame."""

import uuid
from typing import Any, NamedTuple

from lookalike.client.blocking import Client
from lookalike.client.doings import count_doings
from lookalike.client.notices import require_counts, warn
from lookalike.service.schema.doings import label_of
from lookalike.service.tracking.candidates import Candidates, CandidateSearch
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
        objects = self._candidates(image, search)
        require_counts(objects.reply)
        return Answer(objects.reply.model_dump(), objects)

    def _candidates(self, image: bytes, request: dict[str, Any]) -> Candidates:
        search = CandidateSearch(self._thresholds, request.get("max_detections"), request.get("classes"))
        while not search.found:
            search.take(self.client.detect(image, **request | search.changes))
        self._thresholds = search.found.thresholds
        return search.found
