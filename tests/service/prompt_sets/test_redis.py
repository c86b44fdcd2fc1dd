"""Replicas that share Redis, and what happens while it is away."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from harness import COIN, picture, running_server, saved
from redis_server import RedisServer
from transports import Grpc, Refused, Rest

from lookalike.service.prompt_sets.store.records import Change
from lookalike.service.prompt_sets.store.redis import RedisStore
from lookalike.service.schema.errors import StoreUnavailable

COINS = saved(picture("coins"))
ONE_COIN = COINS, [COIN]


def test_two_replicas_lose_no_addition_and_serve_no_old_version(tmp_path, cache_dir, redis_server, replica):
    with running_server(tmp_path, cache_dir, env={"LOOKALIKE_REDIS_URL": redis_server.url}) as second:
        apis = Rest(replica), Rest(second)
        apis[0].put("shared", ONE_COIN)
        assert apis[1].detect(COINS, prompt_set="shared") == apis[0].detect(COINS, prompt_set="shared")
        negatives = [(COINS, [{"box": [0, 0, 20, 20], "negative": True, "label": str(index)}]) for index in range(40)]
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda index: apis[index % 2].add("shared", negatives[index]), range(40)))
        assert sorted(reply["version"] for reply in replies) == list(range(2, 42))
        assert len(apis[1].get("shared")["examples"]) == 41

        for writer, reader in (apis, apis[::-1]):
            label = f"after {writer.get('shared')['version']}"
            version = writer.put("shared", (COINS, [COIN | {"label": label}]))["version"]
            reply = reader.detect(COINS, prompt_set="shared")
            assert (reply["prompt_set_version"], list(reply["counts"])) == (version, [label])
        assert not (tmp_path / "data").exists()


def test_an_outage_costs_only_prompt_sets_and_ends_unaided(tmp_path, cache_dir):
    def assert_down(server):
        for api in (Rest(server), Grpc(server)):
            for call in (
                api.list,
                lambda a=api: a.put("kept", ONE_COIN),
                lambda a=api: a.detect(COINS, prompt_set="kept"),
            ):
                with pytest.raises(Refused, match=r"UNAVAILABLE.*Redis") as caught:
                    call()
                assert "retry-after" in caught.value.headers and str(store.port) not in str(caught.value)
        assert server.detect(COINS, examples=[COIN])["width"] == 384
        assert server.http.get("/readyz").status_code == 200

    store = RedisServer(tmp_path / "redis")
    with running_server(tmp_path, cache_dir, "--redis-url", store.url) as server:
        api = Rest(server)
        assert_down(server)
        with store:
            kept, found = api.put("kept", ONE_COIN), api.detect(COINS, prompt_set="kept")
        assert_down(server)
        with store:
            assert (api.get("kept"), api.detect(COINS, prompt_set="kept")) == (kept, found)
            store.process.send_signal(signal.SIGSTOP)
            with pytest.raises(Refused, match="UNAVAILABLE"):
                api.list()
            with ThreadPoolExecutor(6) as pool:
                errors = [str(call.exception()) for call in [pool.submit(api.list) for _ in range(6)]]
            assert any("does not answer" in error for error in errors), "only one waits for a Redis that hangs"
            store.process.send_signal(signal.SIGCONT)
            assert api.get("kept") == kept
        with store:
            assert api.get("kept") == kept, "a restart between two calls goes unnoticed"
            store.client.config_set("maxmemory", 1)
            with pytest.raises(Refused, match="UNAVAILABLE"):
                api.put("kept", (COINS, [COIN | {"label": "secret label"}]))
            assert api.get("kept") == kept
        assert "maxmemory" in server.log.read_text() and "secret label" not in server.log.read_text()


def test_a_write_whose_answer_is_lost_is_not_sent_again(redis_server, monkeypatch):
    store, parse = RedisStore(redis_server.url), redis.client.Pipeline._execute_transaction

    def lose_the_answer(*arguments):
        parse(*arguments)
        raise redis.ConnectionError

    monkeypatch.setattr(redis.client.Pipeline, "_execute_transaction", lose_the_answer)
    with pytest.raises(StoreUnavailable):
        store.write("once", Change([], replace=True))
    assert store.read("once").version == 1


def test_a_bad_url_is_refused_without_its_password():
    with pytest.raises(ValueError, match="must look like") as caught:
        RedisStore("redis://:hunter2/x@127.0.0.1")
    assert "hunter2" not in str(caught.value)
