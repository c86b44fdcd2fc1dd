"""Every mistake gets problem JSON that names its cause."""

import base64
import json
import re

import pytest
from harness import COIN, encoded, picture, saved
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lookalike.service.api.rest.gate import OPEN_PATHS
from lookalike.service.schema.messages import DetectRequest

PNG = saved(picture("coins"))
GOOD = {"image": encoded(PNG), "examples": [COIN]}


def assert_problem(reply, status, *words):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), reply.text
    assert reply.json()["status"] == status and len(reply.text) < 1500
    for word in words:
        assert word in reply.json()["detail"]


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ([10, 10, 10, 50], "empty"),
        ([10, 10, 10.001, 50], "empty"),
        ([90, 10, 40, 50], "reversed"),
        ([10, float("nan"), 40, 50], "NaN"),
        ([10, 10, float("inf"), 50], "finite"),
        ([400, 10, 450, 50], "outside the image, which is 384 x 303"),
        ([-50, -50, 0, 20], "outside"),
        ([383.999999, 10, 450, 50], "outside"),
        ([0.1, 0.2, 0.5, 0.6], "normalised"),
        ([0, 0, 1, 1], "normalised"),
        ([10, 10, 50], "four numbers"),
        ([10, 10, 50, "fifty"], "number"),
    ],
)
def test_a_bad_box_is_named(server, box, cause):
    body = json.dumps(GOOD | {"examples": [COIN, {"label": "coin", "box": box}]})
    assert_problem(server.http.post("/v1/detect", content=body), 422, "examples[1].box", cause)


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"image": encoded(PNG[:5000])}, 422, "truncated"),
        ({"image": encoded(b"%PDF-1.7 and so on")}, 415, "not an image"),
        ({"image": ""}, 422, "empty"),
        ({"image": "photo.jpg"}, 422, "base64"),
        ({"image": "https://example.com/photo.jpg"}, 422, "fetches no URL"),
        ({"image": None}, 422, "image"),
        ({"examples": []}, 422, "nothing to look for"),
        ({"examples": [COIN | {"negative": True}]}, 422, "nothing to look for"),
        ({"examples": [COIN | {"label": " "}]}, 422, "blank"),
        ({"examples": [COIN | {"label": "\ud800"}]}, 422, "label"),
        ({"examples": [COIN | {"label": "x" * 9999}]}, 422, "200"),
        ({"examples": [COIN] * 2001}, 422, "2000"),
        ({"examples": [COIN | {"label": str(index)} for index in range(101)]}, 422, "the limit is 100"),
        ({"examples": [COIN, COIN | {"label": "coin "}]}, 422, "'coin' and 'coin '"),
        ({"clicks": [{"point": [0.4, 0.2]}]}, 422, "clicks[0].point: [0.4, 0.2] looks normalised"),
        ({"clicks": [{"point": [-3, 20]}]}, 422, "outside the image"),
        ({"clicks": [{"point": [3, float("nan")]}]}, 422, "two finite numbers"),
        ({"clicks": [{"point": [9, 9]}] * 101}, 422, "at most 100"),
        ({"clicks": [{"label": "coin ", "point": [9, 9]}]}, 422, "'coin' and 'coin '"),
        ({"classes": "cat"}, 422, "classes"),
        ({"classes": [str(index) for index in range(100)]}, 422, "the limit is 100"),
        ({"threshold": True}, 422, "threshold"),
        ({"threshold": 35}, 422, "threshold"),
        ({"threshold": float("nan")}, 422, "threshold"),
        ({"max_detections": 0}, 422, "max_detections"),
        ({"treshold": 0.5}, 422, "treshold"),
        ({"prompt_set": "never made"}, 404, "never made"),
    ],
)
def test_a_bad_field_is_named(server, change, status, cause):
    assert_problem(server.http.post("/v1/detect", content=json.dumps(GOOD | change)), status, cause)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "not valid JSON"),
        (PNG, 422, "not valid JSON"),
        (b"[1]", 422, "JSON object"),
        (b"[" * 100_000, 422, "nested"),
        (b"[" * 17 + b"]" * 17, 422, "16 levels"),
        (b"[" * 16 + b"]" * 16, 422, "JSON object"),
        (b"[" + b"0," * 1_000_001 + b"0]", 413, "JSON values"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_body_is_named(server, body, status, cause):
    assert_problem(server.http.post("/v1/detect", content=body), status, cause)


def test_a_write_of_too_many_images_is_refused(server):
    reply = server.http.put("/v1/prompt-sets/long", json={"images": [GOOD | {"image": "AAAA"}] * 257})
    assert_problem(reply, 422, "images", "256")


def test_a_bad_form_is_named(server):
    post = server.http.post
    assert_problem(post("/v1/detect", files={"image": PNG}, data={"examples": "1,2,3,4"}), 422, "examples is not valid")
    assert_problem(post("/v1/detect", files=[("image", PNG), ("image", PNG)]), 422, "more than one")
    assert_problem(post("/v1/detect", content=b"x", headers={"content-type": "multipart/form-data"}), 422, "boundary")


def test_no_field_is_dropped_silently(server):
    assert_problem(server.http.post("/v1/detect?threshold=0.9", json=GOOD), 422, "threshold=0.9")
    fields = {"examples": json.dumps([COIN])}
    form = server.http.build_request("POST", "/v1/detect", data=fields, files={"image": PNG})
    broken_off = {"content": form.read()[:-50], "headers": {"content-type": form.headers["content-type"]}}
    assert_problem(server.http.post("/v1/detect", **broken_off), 422, "closing boundary")


def test_null_means_the_default(server):
    assert list(server.detect(PNG, examples=[COIN | {"label": None, "negative": None}])["counts"]) == ["object"]


def test_an_unknown_route_or_method_is_a_problem_too(server):
    assert_problem(server.http.get("/v1/nothing"), 404, "/v1/nothing")
    assert_problem(server.http.get("/v1/detect"), 405, "GET")


def test_a_decompression_bomb_is_refused_by_its_header(server):
    bomb = saved(Image.new("1", (12_000, 12_000)))
    assert_problem(server.http.post("/v1/detect", json=GOOD | {"image": encoded(bomb)}), 413, "12000 x 12000")


@given(st.binary(min_size=1, max_size=200))
def test_every_spelling_of_base64_gives_the_same_bytes(data):
    plain = base64.b64encode(data).decode()
    wrapped = base64.encodebytes(data).decode().replace("\n", "\r\n")
    url_safe = base64.urlsafe_b64encode(data).decode().rstrip("=")
    for text in (plain, wrapped, url_safe, f"data:image/png;base64,{plain}"):
        assert DetectRequest.parse({"image": text, "examples": [COIN]}).image == data


def test_the_openapi_examples_run(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    one_set = "/v1/prompt-sets/{name}"
    calls = [("put", one_set), ("post", f"{one_set}/examples"), ("put", f"{one_set}/thresholds")]
    for method, path in [*calls, ("post", "/v1/detect"), ("post", "/v1/interactions")]:
        for example in paths[path][method]["requestBody"]["content"]["application/json"]["examples"].values():
            reply = server.http.request(method, path.format(name="discs"), json=example["value"])
            assert reply.status_code == 200, reply.text
            assert path != "/v1/detect" or reply.json()["counts"] == {"disc": 3}


def test_the_docs_page_asks_no_other_site_for_anything(server):
    links = re.findall(r'(?:src|href)="(.*?)"', server.http.get("/docs").text)
    assert len(links) == 3 and set(links) <= OPEN_PATHS
    assert all(server.http.get(link).status_code == 200 for link in links)
