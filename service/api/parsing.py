"""Taking in a request's bytes, on either transport: how long they may take, and where they are parsed."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from lookalike.service.schema.errors import TooSlow
from lookalike.service.settings import MIB

LARGE_BYTES = 8 * MIB

# Parsing holds the interpreter and copies its input several times, so more threads would only take more memory.
_SMALL, _LARGE = (ThreadPoolExecutor(1, thread_name_prefix=name) for name in ("parse", "parse-large"))


async def parsed[T](size_bytes: int, parse: Callable[[], T]) -> T:
    return await asyncio.wrap_future((_LARGE if size_bytes > LARGE_BYTES else _SMALL).submit(parse))


@asynccontextmanager
async def arriving_within(timeout_s: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout_s):
            yield
    except TimeoutError:
        raise TooSlow(f"the request did not arrive within the limit of {timeout_s} s") from None
