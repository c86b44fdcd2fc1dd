"""Bounds on what all callers together may hold. Used on the event loop only."""

from collections.abc import Iterator
from contextlib import contextmanager

from lookalike.service.runtime import metrics
from lookalike.service.schema.errors import Overloaded


class Budget:
    def __init__(self, resource: str, limit: int) -> None:
        self._resource, self._limit, self._in_use = resource, limit, 0
        metrics.LIMIT.labels(resource).set(limit)
        metrics.IN_USE.labels(resource).set_function(lambda: self._in_use)

    def check(self, amount: int = 1) -> None:
        """Refuse now what `hold` would refuse, before any work is spent on it."""
        if self._in_use + amount > self._limit:
            noun = self._resource.replace("_", " ")
            raise Overloaded(f"the service is at its limit of {self._limit:,} {noun}; try again shortly")

    @contextmanager
    def hold(self, amount: int = 1) -> Iterator[None]:
        self.check(amount)
        self._in_use += amount
        try:
            yield
        finally:
            self._in_use -= amount
