"""Prompt sets in a form, and across a restart."""

import json

from harness import COIN, encoded, picture, running_server, saved
from transports import Rest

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


def test_a_form_takes_clicks_and_interactions_and_an_empty_field_skips_an_image(server):
    hold = {"verb": "hold", "object": "toy", "person_box": [0, 0, 99, 299], "object_box": CAT["box"]}
    files = [("image", saved(COINS)), ("image", saved(picture("chelsea")))]
    fields = {"clicks": ['[{"label": "coin", "point": [155, 51]}]', ""], "interactions": ["", json.dumps([hold])]}
    made = server.http.put("/v1/prompt-sets/form", files=files, data=fields).json()
    assert labels(made) == ["coin"] and made["interactions"][0].items() > hold.items()
    asked = {"queries": '[{"verb": "hold", "object": "toy"}]', "prompt_set": "form", "threshold": "0"}
    asked |= {"person_boxes": json.dumps([hold["person_box"]]), "object_boxes": json.dumps([CAT["box"]])}
    (found,) = server.http.post("/v1/interactions", files=files[1:], data=asked).json()["interactions"]
    assert found.items() > hold.items()


def test_a_form_takes_complete_images_and_class_names(server):
    files = [("image", saved(COINS)), ("image", saved(picture("chelsea")))]
    fields = {"examples": [json.dumps([COIN | {"scope": "self"}]), ""], "complete": ["", "true"], "classes": '["dog"]'}
    made = server.http.put("/v1/prompt-sets/form", files=files, data=fields).json()
    assert (made["examples"][0]["scope"], len(made["complete_images"]), made["classes"]) == ("self", 1, ["dog"])
    named = server.http.put("/v1/prompt-sets/form", files={"classes": (None, '["cat"]')}).json()
    assert (named["examples"], named["classes"]) == ([], ["cat"])
    refused = server.http.put("/v1/prompt-sets/form", files=files, data={"complete": ["true", "1"]}).json()
    assert refused["field"] == "images[1].complete"


def test_a_stored_file_is_served_as_nothing_that_a_browser_would_run(server):
    file = saved(COINS) + b"<script>alert(1)</script>"
    made = Rest(server).put("served", (file, [COIN]))
    reply = server.http.get(f"/v1/prompt-sets/served/images/{made['examples'][0]['image_sha256']}")
    assert reply.content == file and "sandbox" in reply.headers["content-security-policy"]
    headers = [reply.headers[name] for name in ("content-type", "content-disposition", "x-content-type-options")]
    assert headers == ["application/octet-stream", "attachment", "nosniff"]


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


def test_if_match_takes_the_etag_and_is_never_ignored(server):
    url = "/v1/prompt-sets/conditional"
    etag = server.http.put(url, json={"classes": ["cat", "dog"]}).headers["etag"]

    def patch(label, condition):
        return server.http.patch(url, json={"thresholds": {label: 0.5}}, headers={"if-match": condition})

    assert patch("cat", etag).json()["thresholds"] == {"cat": 0.5}
    stale = patch("dog", etag)
    assert (stale.status_code, stale.headers["x-error"]) == (412, "VersionMismatch")
    assert patch("dog", "latest").status_code == 422
    assert server.http.delete(url, headers={"if-match": etag}).status_code == 422
    assert server.http.get(url).json()["thresholds"] == {"cat": 0.5}
