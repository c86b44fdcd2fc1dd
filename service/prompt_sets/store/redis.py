"""Prompt sets in Redis, shared by all replicas.

A set is one hash, so that one WATCH guards it and one DEL removes it. Its key holds a digest, never the name. Fields:

    head                         JSON: the set as callers see it, and the size of each image
    revision                     changes with every write
    image:<sha256>               a source image
    vector:<id>:<fingerprint>    a mark as one model encodes it

A draft is such a hash with an expiry, and is renamed when it is committed. A head of format 1 or 2 lacks later fields,
and is read with their defaults.
"""

import hashlib
import itertools
import random
import time
import uuid
from collections.abc import Callable, Mapping

import redis

from lookalike.quoting import quoted
from lookalike.service.prompt_sets.store import rules
from lookalike.service.prompt_sets.store.records import Change, Head, Snapshot, marks, no_such_draft, no_such_set
from lookalike.service.prompt_sets.store.redis_connection import FORMAT_KEY, FORMAT_VERSION, Client, RedisConnection
from lookalike.service.schema.errors import Overloaded
from lookalike.service.schema.messages import PromptSet, PromptSetSummary

INDEX_KEY = "lookalike:sets"
"""A hash: each set's summary, by its key."""
DRAFTS_KEY = "lookalike:drafts"
"""A set of their keys, some of which may have expired."""
DELETED_KEY = "lookalike:deleted"
"""A sorted set: the last version under each key that was deleted. `*` stands for those that are no longer listed."""
MAX_ATTEMPTS = 100

# A Redis that is full refuses every MULTI, but lets a script go on once its first write has been a deletion.
_DELETE_SET = """
local set, index, deleted, format = unpack(KEYS)
local summary = redis.call('HGET', index, set)
if redis.call('DEL', set) == 0 then return 0 end
redis.call('HDEL', index, set)
redis.call('ZADD', deleted, cjson.decode(summary).version, set)
if redis.call('ZCARD', deleted) > tonumber(ARGV[1]) then
    local highest = redis.call('ZRANGE', deleted, -1, -1, 'WITHSCORES')[2]
    redis.call('DEL', deleted)
    redis.call('ZADD', deleted, highest, '*')
end
redis.call('SET', format, ARGV[2])
return 1
"""
_DELETE_FIELDS = """
local set, index, format = unpack(KEYS)
if redis.call('HGET', set, 'revision') ~= ARGV[1] then return 0 end
redis.call('HDEL', set, 'head', unpack(ARGV, 6))
redis.call('HSET', set, 'revision', ARGV[2], 'head', ARGV[3])
redis.call('HSET', index, set, ARGV[4])
redis.call('SET', format, ARGV[5])
return 1
"""


class RedisStore:
    def __init__(self, url: str) -> None:
        connection = RedisConnection(url)
        self.check, self._connected = connection.check, connection.connected

    def write(self, name: str, change: Change) -> PromptSet:
        key = _key(name)

        def replace(pipe: Client) -> PromptSet:
            plan = rules.plan(rules.empty(name, _version_before(pipe, name, change)), change)
            pipe.multi()
            pipe.delete(key)
            return _publish(pipe, plan)

        def edit(pipe: Client) -> PromptSet:
            text, revision = pipe.hmget(key, ["head", "revision"])
            head = _parse_head(text, name)
            rules.check_conditions(name, head.prompt_set.version, change)
            plan = rules.plan(head, change)
            if not plan.changes:
                return head.prompt_set
            if change.remove is not None:
                return _remove(pipe, revision, plan)
            gone = _vector_fields(pipe, key, plan.removed_ids)
            pipe.multi()
            if gone:
                pipe.hdel(key, *gone)
            return _publish(pipe, plan)

        return self._transaction(name, [key], replace if change.replace else edit)

    def read(self, name: str) -> PromptSet:
        with self._connected() as client:
            return _parse_head(client.hget(_key(name), "head"), name).prompt_set

    def summaries(self) -> list[PromptSetSummary]:
        with self._connected() as client:
            return sorted(map(PromptSetSummary.model_validate_json, client.hvals(INDEX_KEY)), key=lambda s: s.name)

    def delete(self, name: str) -> None:
        keys = _key(name), INDEX_KEY, DELETED_KEY, FORMAT_KEY
        with self._connected() as client:
            if not client.eval(_DELETE_SET, len(keys), *keys, rules.MAX_DELETED_NAMES, FORMAT_VERSION):
                raise no_such_set(name)

    def revision(self, name: str) -> str:
        with self._connected() as client:
            revision = client.hget(_key(name), "revision")
        if revision is None:
            raise no_such_set(name)
        return revision.decode()

    def snapshot(self, name: str, *fingerprints: str) -> Snapshot:
        """Needs no WATCH, which busy writers could defeat for ever: a vector never changes under its mark's id."""
        with self._connected() as client:
            text, revision = client.hmget(_key(name), ["head", "revision"])
            prompt_set = _parse_head(text, name).prompt_set
            pairs = list(itertools.product([mark.id for mark in marks(prompt_set)], fingerprints))
            vectors = client.hmget(_key(name), [_vector(*pair) for pair in pairs]) if pairs else []
        embeddings = {mark_id: blob for (mark_id, _), blob in zip(pairs, vectors, strict=True) if blob is not None}
        return Snapshot(prompt_set, revision.decode(), embeddings)

    def image(self, name: str, sha256: str) -> bytes | None:
        with self._connected() as client:
            return client.hget(_key(name), f"image:{sha256}")

    def put_embeddings(self, name: str, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
        def work(pipe: Client) -> None:
            held = marks(_parse_head(pipe.hget(_key(name), "head"), name).prompt_set)
            pipe.multi()
            for mark_id in embeddings.keys() & {mark.id for mark in held}:
                pipe.hset(_key(name), _vector(mark_id, fingerprint), embeddings[mark_id])

        self._transaction(name, [_key(name)], work)

    def create_draft(self, name: str) -> str:
        draft_id = uuid.uuid4().hex
        key = _draft_key(name, draft_id)

        def work(pipe: Client) -> None:
            still_open = [each for each in pipe.smembers(DRAFTS_KEY) if pipe.exists(each)]
            rules.check_room_for_a_draft(len(still_open))
            pipe.multi()
            pipe.delete(DRAFTS_KEY).sadd(DRAFTS_KEY, key, *still_open)
            pipe.hset(key, "head", rules.empty(name).model_dump_json()).expire(key, rules.DRAFT_LIFETIME_S)

        self._transaction(name, [DRAFTS_KEY], work)
        return draft_id

    def write_draft(self, name: str, draft_id: str, change: Change) -> PromptSet:
        key = self._renewed_draft(name, draft_id)

        def work(pipe: Client) -> PromptSet:
            plan = rules.plan(_draft_head(pipe, name, draft_id), change)
            pipe.multi()
            pipe.hset(key, mapping=_fields(plan))
            return plan.head.prompt_set

        return self._transaction(name, [key], work)

    def commit_draft(self, name: str, draft_id: str, change: Change) -> PromptSet:
        key, change = self._renewed_draft(name, draft_id), change._replace(replace=True)

        def work(pipe: Client) -> PromptSet:
            head = _draft_head(pipe, name, draft_id)
            head.prompt_set.version = _version_before(pipe, name, change)
            plan = rules.plan(head, change)
            pipe.multi()
            pipe.persist(key).rename(key, _key(name))
            return _publish(pipe, plan)

        return self._transaction(name, [key, _key(name)], work)

    def delete_draft(self, name: str, draft_id: str) -> None:
        with self._connected() as client:
            if not client.delete(_draft_key(name, draft_id)):
                raise no_such_draft(name, draft_id)

    def _renewed_draft(self, name: str, draft_id: str) -> str:
        """Before the transaction, so that the draft cannot expire in the middle of it."""
        with self._connected() as client:
            client.expire(key := _draft_key(name, draft_id), rules.DRAFT_LIFETIME_S)
        return key

    def _transaction[T](self, name: str, keys: list[str], work: Callable[[Client], T]) -> T:
        """`work` reads, calls `multi` and writes. It runs again if another writer changed one of `keys` in between."""
        with self._connected() as client:
            for attempt in range(MAX_ATTEMPTS):
                with client.pipeline() as pipe:
                    try:
                        pipe.watch(*keys)
                        result = work(pipe)
                        if len(pipe):
                            pipe.execute()
                        return result
                    except redis.WatchError as error:
                        # redis-py reports a lost connection the same way, and then the write may have happened.
                        if isinstance(error.__context__, redis.ConnectionError | redis.TimeoutError):
                            raise error.__context__ from None
                time.sleep(random.uniform(0, 0.002 * (attempt + 1)))
        raise Overloaded(f"prompt set {quoted(name)} is being changed by too many callers at once; try again shortly")


def _key(name: str) -> str:
    return f"lookalike:set:{hashlib.sha256(name.encode()).hexdigest()}"


def _draft_key(name: str, draft_id: str) -> str:
    return f"lookalike:draft:{hashlib.sha256(f'{name}/{draft_id}'.encode()).hexdigest()}"


def _vector(mark_id: str, fingerprint: str) -> str:
    return f"vector:{mark_id}:{fingerprint}"


def _vector_fields(pipe: Client, key: str, mark_ids: set[str]) -> list[bytes]:
    """Those of these marks, for every model."""
    starts = tuple(_vector(mark_id, "").encode() for mark_id in mark_ids)
    return [field for field in pipe.hkeys(key) if field.startswith(starts)] if starts else []


def _parse_head(text: bytes | None, name: str) -> Head:
    if text is None:
        raise no_such_set(name)
    return Head.model_validate_json(text)


def _draft_head(pipe: Client, name: str, draft_id: str) -> Head:
    if (text := pipe.hget(_draft_key(name, draft_id), "head")) is None:
        raise no_such_draft(name, draft_id)
    return Head.model_validate_json(text)


def _version_before(pipe: Client, name: str, change: Change) -> int:
    def new_name() -> tuple[int, int]:
        return pipe.hlen(INDEX_KEY), int(max(score or 0 for score in pipe.zmscore(DELETED_KEY, [_key(name), "*"])))

    summary = pipe.hget(INDEX_KEY, _key(name))
    version = PromptSetSummary.model_validate_json(summary).version if summary else None
    return rules.version_before(name, version, change, new_name)


def _summary(prompt_set: PromptSet) -> str:
    counts = {"example_count": len(prompt_set.examples), "interaction_count": len(prompt_set.interactions)}
    return PromptSetSummary(name=prompt_set.name, version=prompt_set.version, **counts).model_dump_json()


def _fields(plan: rules.Plan) -> dict[str, bytes | str]:
    fields: dict[str, bytes | str] = {"head": plan.head.model_dump_json(), "revision": uuid.uuid4().hex}
    fields |= {f"image:{sha256}": data for sha256, data in plan.new_images.items()}
    for fingerprint, embeddings in plan.new_embeddings.items():
        fields |= {_vector(mark_id, fingerprint): blob for mark_id, blob in embeddings.items()}
    return fields


def _publish(pipe: Client, plan: rules.Plan) -> PromptSet:
    prompt_set, key = plan.head.prompt_set, _key(plan.head.prompt_set.name)
    pipe.hset(key, mapping=_fields(plan)).hset(INDEX_KEY, key, _summary(prompt_set)).set(FORMAT_KEY, FORMAT_VERSION)
    return plan.reply


def _remove(pipe: Client, revision: bytes, plan: rules.Plan) -> PromptSet:
    """With a script in place of MULTI, so that it works when Redis is full."""
    prompt_set, key = plan.head.prompt_set, _key(plan.head.prompt_set.name)
    gone = [*_vector_fields(pipe, key, plan.removed_ids), *(f"image:{sha256}" for sha256 in plan.unused_images)]
    new = uuid.uuid4().hex, plan.head.model_dump_json(), _summary(prompt_set), FORMAT_VERSION
    if not pipe.eval(_DELETE_FIELDS, 3, key, INDEX_KEY, FORMAT_KEY, revision, *new, *gone):
        raise redis.WatchError
    return plan.reply
