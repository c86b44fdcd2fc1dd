"""A cache that is bounded by the bytes of its values. Not thread-safe."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol

from cachetools import LRUCache

OVERHEAD_BYTES = 512


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


class SizedCache(LRUCache[Hashable, Any]):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(max_bytes, lambda value: value.nbytes + OVERHEAD_BYTES)

    def keep(self, key: Hashable, value: Sized) -> None:
        """Unless it is larger than the whole cache."""
        if value.nbytes + OVERHEAD_BYTES <= self.maxsize:
            self[key] = value

    def get_or_make[T: Sized](self, key: Hashable, make: Callable[[], T]) -> T:
        if (value := self.get(key)) is None:
            self.keep(key, value := make())
        return value
