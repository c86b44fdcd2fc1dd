"""What a command tells its user about a reply, so that a word that the model does not know never passes for absence."""

import logging
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lookalike.service.schema.messages import DetectResponse, InteractionResponse

log = logging.getLogger(__name__)


class NothingToLookFor(ValueError):
    def __init__(self, warnings: Iterable[str]) -> None:
        super().__init__("; ".join(["there is nothing to look for", *warnings]))


def require_counts(result: DetectResponse) -> None:
    if not result.counts:
        raise NothingToLookFor(result.warnings)


def require_queries(result: InteractionResponse, request: Mapping[str, Any]) -> None:
    if not request["actions"] and len(result.skipped_queries) == len(request["queries"] or []) > 0:
        raise NothingToLookFor(result.warnings)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning("Warning: %s", warning)
