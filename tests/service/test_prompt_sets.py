"""Prompt sets in a form, and across a restart."""

import json

from harness import COIN, encoded, picture, running_server, saved

COINS = picture("coins")
ONE_COIN = {"images": [{"image": encoded(COINS), "examples": [COIN]}]}
CAT = {"label": "cat", "box": [16, 0, 396, 295]}


def labels(prompt_set):
    return [example["label"] for example in prompt_set["examples"]]


def test_a_form_pairs_images_with_examples_in_order(server):
    files = [("image", saved(COINS)), ("image", saved(picture("chelsea")))]
    examples = [json.dumps([COIN]), json.dumps([CAT])]
    reply = server.http.put("/v1/prompt-sets/form", files=files, data={"examples": examples})
    assert labels(reply.json()) == ["coin", "cat"]
    assert server.detect(picture("chelsea"), prompt_set="form")["counts"].keys() == {"cat", "coin"}
    assert server.http.put("/v1/prompt-sets/form", files=files, data={"examples": examples[0]}).status_code == 422


def test_a_set_survives_a_kill_and_is_encoded_again_for_another_model(tmp_path, cache_dir):
    with running_server(tmp_path, cache_dir) as first:
        stored = first.http.put("/v1/prompt-sets/kept", json=ONE_COIN).json()
        before = first.detect(COINS, prompt_set="kept", threshold=0)
        first.process.kill()
    with running_server(tmp_path, cache_dir, "--precision", "float32") as other:
        assert other.http.get("/v1/prompt-sets/kept").json() == stored
        other.http.put("/v1/prompt-sets/fresh", json=ONE_COIN)
        again = other.detect(COINS, prompt_set="kept", threshold=0)
        assert again == other.detect(COINS, prompt_set="fresh", threshold=0) and again != before
