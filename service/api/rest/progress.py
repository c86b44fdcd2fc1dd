"""The progress of requests, by a token that their caller made up. Used on the event loop only."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lookalike.service.runtime.progress import PROGRESS_HEADER, Progress
from lookalike.service.schema.errors import InvalidRequest

TOKEN = re.compile(r"[A-Za-z0-9_-]{32,64}")
"""Not the request's id, which is logged, may be easy to guess, and is replaced by some proxies."""


class ProgressBoard:
    """An entry lasts only as long as its request, so the queue's limit is also this one's."""

    def __init__(self) -> None:
        self._by_token: dict[str, Progress] = {}

    @contextmanager
    def posted(self, token: str | None) -> Iterator[None]:
        if token is None:
            yield
            return
        if not TOKEN.fullmatch(token):
            raise InvalidRequest(f"{PROGRESS_HEADER} must be 32 to 64 random letters, digits, - or _")
        progress = self._by_token[token] = Progress()
        try:
            with progress.followed():
                yield
        finally:
            if self._by_token.get(token) is progress:  # else a repeat of the request has taken over
                del self._by_token[token]

    async def progress(self, token: str) -> Progress:
        """A request that has ended, or never was, looks like one that has no tiles yet."""
        return self._by_token.get(token) or Progress()
