"""Prompt sets in Redis, shared by all replicas.

A set is one hash, so that one WATCH guards it and one DEL removes it. Its key holds a digest, never the name. Fields:

    head                         JSON: the set as callers see it, and the size of each image
    revision                     changes with every write
    image:<sha256>               a source image
    vector:<id>:<fingerprint>    an example or an interaction as one model encodes it

Format 2 adds interactions and thresholds to the head. A head of format 1 is read as one with neither.
"""

import hashlib
import itertools
import logging
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import redis
from pydantic import BaseModel
from redis.backoff import NoBackoff
from redis.retry import Retry

from lookalike.quoting import quoted
from lookalike.service.prompt_sets.store.records import (
    Change,
    Snapshot,
    already_exists,
    check_room_for_a_set,
    check_set,
    marks,
    no_such_example,
    no_such_set,
    thresholds_in_use,
)
from lookalike.service.schema.errors import Overloaded, StoreUnavailable
from lookalike.service.schema.messages import PromptSet, PromptSetSummary

log = logging.getLogger(__name__)

Client = Any
"""redis-py types every reply as a value or an awaitable, of text or bytes."""

FORMAT_VERSION = 2
FORMAT_KEY, INDEX_KEY = "lookalike:format", "lookalike:sets"
PROBE_TIMEOUT_S, COMMAND_TIMEOUT_S = 1, 30
MAX_ATTEMPTS = 100


class _Head(BaseModel):
    prompt_set: PromptSet
    image_bytes: dict[str, int] = {}


class RedisStore:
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

    def write(self, name: str, change: Change) -> PromptSet:
        def apply(pipe: Client) -> PromptSet:
            if change.replace and not pipe.exists(_key(name)):
                check_room_for_a_set(pipe.hlen(INDEX_KEY))
                head = _Head(prompt_set=PromptSet(name=name, version=0, examples=[]))
            elif change.create_only:
                raise already_exists(name)
            else:
                head = _read_head(pipe, name)
            if change.replace:
                version, thresholds = head.prompt_set.version, dict(change.thresholds)
                head = _Head(prompt_set=PromptSet(name=name, version=version, examples=[], thresholds=thresholds))
            fields = {}
            for image in change.images:
                head.prompt_set.examples += image.examples
                head.prompt_set.interactions += image.interactions
                if image.sha256 not in head.image_bytes:
                    head.image_bytes[image.sha256], fields[f"image:{image.sha256}"] = len(image.data), image.data
                for fingerprint, embeddings in image.embeddings.items():
                    fields |= {_vector(mark_id, fingerprint): blob for mark_id, blob in embeddings.items()}
            check_set(head.prompt_set, sum(head.image_bytes.values()))
            pipe.multi()
            if change.replace:
                pipe.delete(_key(name))
            return _put_next_version(pipe, head, fields)

        return self._transaction(name, apply)

    def put_thresholds(self, name: str, thresholds: Mapping[str, float]) -> PromptSet:
        def change(pipe: Client) -> PromptSet:
            head = _read_head(pipe, name)
            head.prompt_set.thresholds = dict(thresholds)
            check_set(head.prompt_set, sum(head.image_bytes.values()))
            pipe.multi()
            return _put_next_version(pipe, head, {})

        return self._transaction(name, change)

    def read(self, name: str) -> PromptSet:
        with self._connected() as client:
            return _read_head(client, name).prompt_set

    def summaries(self) -> list[PromptSetSummary]:
        with self._connected() as client:
            return sorted(map(PromptSetSummary.model_validate_json, client.hvals(INDEX_KEY)), key=lambda s: s.name)

    def delete(self, name: str) -> None:
        with self._connected() as client:
            deleted, _ = client.pipeline().delete(_key(name)).hdel(INDEX_KEY, _key(name)).execute()
        if not deleted:
            raise no_such_set(name)

    def delete_example(self, name: str, example_id: str) -> PromptSet:
        def change(pipe: Client) -> PromptSet:
            head = _read_head(pipe, name)
            prompt_set = head.prompt_set
            if all(mark.id != example_id for mark in marks(prompt_set)):
                raise no_such_example(name, example_id)
            prompt_set.examples = [each for each in prompt_set.examples if each.id != example_id]
            prompt_set.interactions = [each for each in prompt_set.interactions if each.id != example_id]
            gone = [field for field in pipe.hkeys(_key(name)) if field.startswith(_vector(example_id, "").encode())]
            for sha256 in head.image_bytes.keys() - {mark.image_sha256 for mark in marks(prompt_set)}:
                del head.image_bytes[sha256]
                gone.append(f"image:{sha256}")
            pipe.multi()
            pipe.hdel(_key(name), "head", *gone)
            return _put_next_version(pipe, head, {})

        return self._transaction(name, change)

    def revision(self, name: str) -> str:
        with self._connected() as client:
            revision = client.hget(_key(name), "revision")
        if revision is None:
            raise no_such_set(name)
        return revision.decode()

    def snapshot(self, name: str, *fingerprints: str) -> Snapshot:
        """Needs no WATCH, which busy writers could defeat for ever: a vector never changes under its example's id."""
        with self._connected() as client:
            text, revision = client.hmget(_key(name), ["head", "revision"])
            prompt_set = _parse_head(text, name).prompt_set
            pairs = list(itertools.product([mark.id for mark in marks(prompt_set)], fingerprints))
            vectors = client.hmget(_key(name), [_vector(*pair) for pair in pairs]) if pairs else []
        return Snapshot(prompt_set, revision.decode(), {i: v for (i, _), v in zip(pairs, vectors, strict=True) if v})

    def image(self, name: str, sha256: str) -> bytes | None:
        with self._connected() as client:
            return client.hget(_key(name), f"image:{sha256}")

    def put_embeddings(self, name: str, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
        def change(pipe: Client) -> None:
            ids = embeddings.keys() & {mark.id for mark in marks(_read_head(pipe, name).prompt_set)}
            pipe.multi()
            for example_id in ids:
                pipe.hset(_key(name), _vector(example_id, fingerprint), embeddings[example_id])

        self._transaction(name, change)

    def _transaction[T](self, name: str, change: Callable[[Client], T]) -> T:
        """`change` reads, calls `multi` and writes. It runs again if another writer got in between."""
        with self._connected() as client:
            for attempt in range(MAX_ATTEMPTS):
                with client.pipeline() as pipe:
                    try:
                        pipe.watch(_key(name))
                        result = change(pipe)
                        pipe.execute()
                        return result
                    except redis.WatchError as error:
                        # redis-py reports a lost connection the same way, and then the write may have happened.
                        if isinstance(error.__context__, redis.ConnectionError | redis.TimeoutError):
                            raise error.__context__ from None
                time.sleep(random.uniform(0, 0.002 * (attempt + 1)))
        raise Overloaded(f"prompt set {quoted(name)} is being changed by too many callers at once; try again shortly")

    @contextmanager
    def _connected(self) -> Iterator[Client]:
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


def _key(name: str) -> str:
    return f"lookalike:set:{hashlib.sha256(name.encode()).hexdigest()}"


def _vector(example_id: str, fingerprint: str) -> str:
    return f"vector:{example_id}:{fingerprint}"


def _read_head(client: Client, name: str) -> _Head:
    return _parse_head(client.hget(_key(name), "head"), name)


def _parse_head(text: bytes | None, name: str) -> _Head:
    if text is None:
        raise no_such_set(name)
    return _Head.model_validate_json(text)


def _put_next_version(pipe: Client, head: _Head, fields: Mapping[str, bytes]) -> PromptSet:
    prompt_set, key = head.prompt_set, _key(head.prompt_set.name)
    prompt_set.version += 1
    prompt_set.thresholds = thresholds_in_use(prompt_set)
    counts = {"example_count": len(prompt_set.examples), "interaction_count": len(prompt_set.interactions)}
    summary = PromptSetSummary(name=prompt_set.name, version=prompt_set.version, **counts)
    pipe.hset(key, mapping={**fields, "head": head.model_dump_json(), "revision": uuid.uuid4().hex})
    pipe.hset(INDEX_KEY, key, summary.model_dump_json())
    pipe.set(FORMAT_KEY, FORMAT_VERSION)
    return prompt_set
