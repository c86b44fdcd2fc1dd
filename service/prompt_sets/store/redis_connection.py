"""The connection to Redis: whether it is there, what it must be set to, and the errors that callers get."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from lookalike.service.schema.errors import StoreFull, StoreReadOnly, StoreUnavailable

log = logging.getLogger(__name__)

Client = Any
"""redis-py types every reply as a value or an awaitable, of text or bytes."""

FORMAT_KEY, FORMAT_VERSION = "lookalike:format", 3
PROBE_TIMEOUT_S, COMMAND_TIMEOUT_S = 1, 30


class RedisConnection:
    def __init__(self, url: str) -> None:
        """Connects on first use, so that the service also starts while Redis is down."""
        self._probe: Client = _client(url, PROBE_TIMEOUT_S)
        self._redis: Client = _client(url, COMMAND_TIMEOUT_S)
        self._probing = threading.Lock()
        self._reachable: bool | None = None
        self._hangs = False

    def check(self) -> None:
        """Once Redis has failed to answer in time, one caller at a time waits for it and the rest are refused."""
        is_scout = self._hangs
        if is_scout and not self._probing.acquire(blocking=False):
            raise StoreUnavailable("the prompt set store (Redis) does not answer; try again shortly")
        try:
            with self._translated_errors():
                found = int(self._probe.get(FORMAT_KEY) or FORMAT_VERSION)
                if not self._reachable:
                    self._reachable, self._hangs = True, False
                    self._report_connection()
        finally:
            if is_scout:
                self._probing.release()
        if found > FORMAT_VERSION:
            raise StoreUnavailable(
                f"Redis holds format {found}, and this release reads up to {FORMAT_VERSION}: upgrade Lookalike"
            )

    @contextmanager
    def connected(self) -> Iterator[Client]:
        self.check()
        with self._translated_errors():
            yield self._redis

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        """Redis's own message names its address, so only the log gets it."""
        try:
            yield
        except (redis.ConnectionError, redis.TimeoutError) as error:
            if self._reachable is not False:
                log.warning("Redis cannot be reached, so prompt sets are unavailable until it can: %s", error)
            self._reachable, self._hangs = False, isinstance(error, redis.TimeoutError)
            raise StoreUnavailable("the prompt set store (Redis) cannot be reached; try again shortly") from error
        except redis.RedisError as error:
            # A pipeline's error quotes the command, with the caller's data, before the cause.
            log.warning("Redis refused a command: %s", str(error).rpartition("caused error: ")[2])
            if isinstance(error, redis.OutOfMemoryError):
                raise StoreFull("the prompt set store (Redis) is full; delete a set, or raise its maxmemory") from error
            if isinstance(error, redis.ReadOnlyError):
                raise StoreReadOnly("the prompt set store (Redis) is a replica, which takes no writes") from error
            raise StoreUnavailable("the prompt set store (Redis) refused the request; the log has the cause") from error

    def _report_connection(self) -> None:
        log.info("Connected to Redis")
        try:
            info = self._probe.info()
        except redis.ResponseError:
            log.warning("Redis refuses INFO, so its persistence and eviction settings were not checked")
            return
        if not info.get("aof_enabled"):
            log.warning("Redis has appendonly off: if it is killed, it loses acknowledged writes")
        if str(info.get("maxmemory_policy")).startswith("allkeys"):
            log.warning("Redis may evict prompt sets: set its maxmemory-policy to noeviction")


def _client(url: str, timeout_s: float) -> redis.Redis:
    # No retries: an outage is to be reported at once, and a write must never be sent twice.
    try:
        return redis.Redis.from_url(
            url, socket_timeout=timeout_s, socket_connect_timeout=PROBE_TIMEOUT_S, retry=Retry(NoBackoff(), 0)
        )
    except ValueError:  # its message may quote the password
        raise ValueError("the Redis URL must look like redis://[:password@]host:6379/0, rediss:// or unix://") from None
