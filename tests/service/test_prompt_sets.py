"""The prompt-set routes, and what survives a restart."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
from harness import COIN, coins_hit, encoded, picture, running_server, saved

from lookalike.service.errors import StoreUnavailable
from lookalike.service.store.sqlite import SqliteStore

COINS = picture("coins")
ONE_COIN = {"images": [{"image": encoded(COINS), "examples": [COIN]}]}
CAT = {"label": "cat", "box": [16, 0, 396, 295]}
ONE_CAT = {"images": [{"image": encoded(picture("chelsea")), "examples": [CAT]}]}


def labels(prompt_set):
    return [example["label"] for example in prompt_set["examples"]]


def test_each_change_makes_a_version_that_detection_then_uses(server):
    url, cat = "/v1/prompt-sets/life", picture("chelsea")
    made = server.http.put(url, json=ONE_COIN).json()
    assert (made["name"], made["version"], made["examples"][0]["box"]) == ("life", 1, COIN["box"])
    assert server.detect(cat, prompt_set="life")["counts"] == {"coin": 0}

    added = server.http.post(f"{url}/examples", json=ONE_CAT).json()
    assert (added["version"], labels(added)) == (2, ["coin", "cat"]) and server.http.get(url).json() == added
    assert {"name": "life", "version": 2, "example_count": 2} in server.http.get("/v1/prompt-sets").json()[
        "prompt_sets"
    ]
    assert server.detect(cat, prompt_set="life")["counts"] == {"cat": 1, "coin": 0}

    removed = server.http.delete(f"{url}/examples/{made['examples'][0]['id']}").json()
    assert (removed["version"], labels(removed)) == (3, ["cat"])
    reply = server.detect(cat, prompt_set="life")
    assert (reply["counts"], reply["prompt_set_version"]) == ({"cat": 1}, 3)

    replaced = server.http.put(url, json=ONE_COIN).json()
    assert (replaced["version"], labels(replaced)) == (4, ["coin"])

    assert server.http.delete(url).status_code == 204
    gone = [server.http.get(url), server.http.delete(url), server.http.post(f"{url}/examples", json=ONE_CAT)]
    assert [reply.status_code for reply in gone] == [404] * 3

    assert server.http.put(url, json=ONE_CAT).json()["version"] == 1
    assert server.detect(cat, prompt_set="life")["counts"] == {"cat": 1}, "not the first version 1"


def test_a_refused_write_changes_nothing(server):
    url = "/v1/prompt-sets/intact"
    before = server.http.put(url, json=ONE_COIN).json()
    outside = {"image": encoded(COINS), "examples": [COIN | {"box": [900, 0, 950, 50]}]}
    broken = {"image": encoded(b"not an image"), "examples": [COIN]}
    for bad, field in ((outside, "images[1].examples[0].box"), (broken, "images[1].image")):
        body = {"images": [*ONE_CAT["images"], bad]}
        for reply in (server.http.put(url, json=body), server.http.post(f"{url}/examples", json=body)):
            assert reply.is_client_error and field in reply.json()["detail"]
    assert server.http.delete(f"{url}/examples/no-such-id").status_code == 404
    assert server.http.get(url).json() == before


def test_a_set_with_its_last_example_removed_says_so(server):
    example = server.http.put("/v1/prompt-sets/emptied", json=ONE_COIN).json()["examples"][0]
    assert server.http.delete(f"/v1/prompt-sets/emptied/examples/{example['id']}").json()["examples"] == []
    reply = server.http.post("/v1/detect", json={"image": encoded(COINS), "prompt_set": "emptied"})
    assert reply.status_code == 422 and "no positive example" in reply.json()["detail"]


def test_concurrent_additions_lose_nothing(server):
    url = "/v1/prompt-sets/busy"
    server.http.put(url, json=ONE_COIN)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: server.http.post(f"{url}/examples", json=ONE_COIN), range(16)))
    assert sorted(reply.json()["version"] for reply in replies) == list(range(2, 18))
    assert len({example["id"] for example in server.http.get(url).json()["examples"]}) == 17


def test_a_form_pairs_images_with_examples_in_order(server):
    files = [("image", saved(COINS)), ("image", saved(picture("chelsea")))]
    examples = [json.dumps([COIN]), json.dumps([CAT])]
    reply = server.http.put("/v1/prompt-sets/form", files=files, data={"examples": examples})
    assert labels(reply.json()) == ["coin", "cat"]
    assert server.detect(picture("chelsea"), prompt_set="form")["counts"] == {"cat": 1, "coin": 0}
    assert server.http.put("/v1/prompt-sets/form", files=files, data={"examples": examples[0]}).status_code == 422


@pytest.mark.parametrize("text", ["Schrauben M4 ø", "零件", "'; DROP TABLE sets; --", "<b>100%?#"])
def test_names_and_labels_stay_text(server, text):
    url = f"/v1/prompt-sets/{quote(text)}"
    server.http.put(url, json={"images": [{"image": encoded(COINS), "examples": [COIN | {"label": text}]}]})
    assert server.http.get(url).json()["name"] == text
    assert list(server.detect(COINS, prompt_set=text)["counts"]) == [text]


def test_a_set_survives_a_kill_and_is_encoded_again_for_another_model(tmp_path, cache_dir):
    with running_server(tmp_path, cache_dir) as first:
        stored = first.http.put("/v1/prompt-sets/kept", json=ONE_COIN).json()
        before = first.detect(COINS, prompt_set="kept")
        first.process.kill()
    with running_server(tmp_path, cache_dir, "--precision", "float32") as other:
        assert other.http.get("/v1/prompt-sets/kept").json() == stored
        other.http.put("/v1/prompt-sets/fresh", json=ONE_COIN)
        again = other.detect(COINS, prompt_set="kept")
        assert again == other.detect(COINS, prompt_set="fresh") and again != before
        assert coins_hit(again["detections"]) == coins_hit(before["detections"])


def test_a_store_from_a_later_release_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreUnavailable, match="format 99"):
        SqliteStore(tmp_path / "store")
