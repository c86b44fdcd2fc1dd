"""Interactions as counts and boxes, under their labels."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from lookalike.client.notices import require_queries
from lookalike.service.schema.doings import label_of, labels_asked
from lookalike.service.schema.messages import Detection, DetectResponse, InteractionResponse, Query


def count_doings(result: InteractionResponse, request: Mapping[str, Any]) -> dict[str, int]:
    """With 0 for what `request` asked in vain."""
    asked = labels_asked(_answered(result, request), request["actions"] or [])
    return dict.fromkeys(asked, 0) | Counter(map(label_of, result.interactions))


def people_doing(result: InteractionResponse, request: Mapping[str, Any]) -> DetectResponse:
    """Each person's box, once under the label of each question that they answer."""
    labels = [*map(label_of, _answered(result, request)), *(request["actions"] or [])]
    people = dict[tuple[str, tuple[float, ...]], Detection]()
    for each in result.interactions:
        for label in sorted({label_of(each), "" if each.absent else each.verb}.intersection(labels)):
            found = Detection(label=label, score=each.score, box=each.person_box)
            people.setdefault((label, tuple(found.box)), found)
    return DetectResponse(
        detections=list(people.values()),
        counts=dict.fromkeys(labels, 0) | Counter(label for label, _ in people),
        **result.model_dump(exclude={"interactions", "skipped_queries"}),
    )


def _answered(result: InteractionResponse, request: Mapping[str, Any]) -> list[Query]:
    require_queries(result, request)
    return [query for query in map(Query.parse, request["queries"] or []) if query not in result.skipped_queries]
