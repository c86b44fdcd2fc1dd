"""Every call, over REST, over gRPC and in process."""

import asyncio
import hashlib
import inspect
import subprocess
import sys

import numpy as np
import pytest
import supervision
from harness import COIN, coins_hit, picture, saved
from most_coins import MOST_COINS, are_the_coins
from threadpoolctl import threadpool_info

from lookalike import AsyncClient, Client, errors
from lookalike.client.grpc import METHODS
from lookalike.service.schema import errors as service_errors
from lookalike.service.schema.messages import DetectRequest, Example, InteractionRequest
from lookalike.service.schema.operations import OPERATIONS
from lookalike.service.schema.set_file import SetFile

COINS = saved(picture("coins"))
OTHER_COIN = {"label": "coin", "box": [315, 156, 380, 218]}
NAME = "pièces ? 100% #1"


def test_the_client_covers_the_whole_api():
    unary = {name for name, method in METHODS.items() if not method.client_streaming}
    assert {operation.rpc for operation in OPERATIONS} == unary
    for operation in OPERATIONS:
        body = ["file"] if operation.body is SetFile else getattr(operation.body, "model_fields", [])
        declared = {field.name.removeprefix("typed_") for field in METHODS[operation.rpc].input_type.fields}
        unused = {"create_only"} if operation.name == "add_examples" else set()  # it shares the message of a put
        assert declared - unused == {*operation.path_fields, *operation.conditions, *body}, operation.name
    assert {name for name in dir(Client) if name[0] != "_"} == {name for name in dir(AsyncClient) if name[0] != "_"}
    for call, request in ((Client.detect, DetectRequest), (Client.interactions, InteractionRequest)):
        assert set(inspect.signature(call).parameters) == {"self", *request.model_fields}
    raised = {name for name, kind in vars(service_errors).items() if hasattr(kind, "http_status")}
    assert raised - set(errors.__all__) == {"CallerLeft"}


def test_a_detection_is_the_one_that_the_server_gives(client, server):
    fields = {"examples": [COIN], "region": [0, 0, 384, 160], "threshold": 0.2, "max_detections": 10}
    result = client.detect(COINS, **fields)
    assert result.model_dump() == server.detect(COINS, **fields)
    assert result.truncated and sum(coins_hit(result.model_dump()["detections"])[:12]) == 10


def test_a_click_becomes_an_example(grpc):
    result = grpc.detect(COINS, clicks=[{"label": "coin", "point": np.array([155, 51])}])
    assert result.counts == {"coin": MOST_COINS} and np.allclose(result.click_boxes, [COIN["box"]], atol=5)


def test_interactions_between_given_boxes(client):
    person, thing = [20, 15, 300, 300], [275, 145, 380, 300]
    asked = {"queries": [{"verb": "hold", "object": "cup"}], "object_boxes": np.array([thing]), "threshold": 0}
    (found,) = client.interactions(COINS, person_boxes=[person], **asked).interactions
    assert (found.verb, found.object, found.person_box, found.object_box) == ("hold", "cup", person, thing)
    assert client.interactions(COINS, person_boxes=[], **asked).interactions == []


def test_the_life_of_a_prompt_set(client, rest, tmp_path):
    made = client.put_prompt_set(NAME, [{"image": COINS, "examples": [Example(**COIN)]}], create_only=True)
    assert rest.get_prompt_set(NAME) == made, "in process and served, sets are in the same data directory"
    with pytest.raises(errors.AlreadyExists):
        client.put_prompt_set(NAME, [{"image": COINS, "examples": [OTHER_COIN]}], create_only=True)
    added = client.add_examples(NAME, [{"image": COINS, "examples": [OTHER_COIN]}])
    assert [example.box for example in added.examples] == [COIN["box"], OTHER_COIN["box"]]
    assert (NAME, made.version + 1, 2) in [
        (each.name, each.version, each.example_count) for each in client.list_prompt_sets()
    ]
    assert client.get_image(NAME, hashlib.sha256(COINS).hexdigest()) == COINS

    assert client.suggest_thresholds(NAME).prompt_set_version == added.version
    assert client.put_thresholds(NAME, {"coin": 1}).thresholds == {"coin": 1}
    assert client.detect(COINS, prompt_set=NAME).counts == {"coin": 2}, "only the drawn boxes"
    (tmp_path / "set.json").write_bytes(client.export_prompt_set(NAME))
    assert client.put_thresholds(NAME, {}).thresholds == {}
    named = client.add_examples(NAME, classes=["cat", "dog"], thresholds={"cat": 0.5, "dog": 0.25})
    with pytest.raises(errors.VersionMismatch):
        client.update_prompt_set(NAME, thresholds={"coin": 0.75}, if_version=named.version - 1)
    updated = client.update_prompt_set(
        NAME, thresholds={"coin": 0.75}, remove_classes=["dog"], if_version=named.version
    )
    assert (updated.classes, updated.thresholds) == (["cat"], {"cat": 0.5, "coin": 0.75})
    assert client.update_prompt_set(NAME, remove_thresholds=["cat"]).thresholds == {"coin": 0.75}

    for no_id in ("", ".", "..", "../examples"):  # in a URL, these would name the set itself
        with pytest.raises(errors.NotFound):
            client.delete_example(NAME, no_id)
    assert len(client.delete_example(NAME, added.examples[0].id).examples) == 1
    with pytest.raises(errors.AlreadyExists):
        client.import_prompt_set(NAME, tmp_path / "set.json", create_only=True)
    imported = client.import_prompt_set(NAME, tmp_path / "set.json")
    assert len(imported.examples) == 2 and imported.thresholds == {"coin": 1}
    client.delete_prompt_set(NAME)
    with pytest.raises(errors.NotFound, match="no prompt set named"):
        client.get_prompt_set(NAME)


@pytest.mark.parametrize(
    ("image", "examples", "kind", "text"),
    [
        (b"%PDF-1.7", [COIN], errors.UnsupportedMedia, "not an image"),
        (COINS[:999], [COIN], errors.InvalidRequest, "truncated or damaged"),
        (COINS, [{"box": [9, 9, 5, 5]}], errors.InvalidRequest, r"examples\[0\].box: is reversed"),
        (COINS, [{"bbox": [1, 1, 5, 5]}], errors.InvalidRequest, r"examples\[0\].bbox"),
    ],
    ids=["pdf", "truncated", "reversed", "misspelt"],
)
def test_errors_are_raised_by_name(client, image, examples, kind, text):
    with pytest.raises(errors.ServiceError, match=text) as raised:
        client.detect(image, examples=examples)
    assert type(raised.value) is kind and raised.value.field in ("image", "examples[0].box")


def test_both_clients_work_in_a_running_loop(rest, local, server):
    async def cell():
        async with AsyncClient(f"grpc://{server.grpc_address}") as other:
            awaited = await asyncio.gather(*(other.detect(COINS, examples=[COIN]) for _ in range(2)))
        return [client.detect(COINS, examples=[COIN]) for client in (rest, local)] + awaited

    assert [result.counts for result in asyncio.run(cell())] == [{"coin": MOST_COINS}] * 4


def test_a_model_in_process_leaves_numpy_its_threads(local):
    before = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    local.detect(COINS, examples=[COIN])
    assert before.items() <= {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}.items()


def test_results_convert_to_supervision(rest):
    examples = [COIN, {"label": "a corner", "box": [0, 280, 20, 303]}]
    result = rest.detect(COINS, examples=examples)
    coins = (converted := result.to_supervision())[converted.class_id == 1]
    assert are_the_coins(coins.xyxy) and set(coins["class_name"]) == {"coin"}
    assert np.allclose(converted.confidence, [each.score for each in result.detections])
    nothing = rest.detect(COINS, classes=["cat"], threshold=1).to_supervision()
    assert len(nothing) == 0 and len(supervision.Detections.merge([nothing, coins])) == len(coins)


def test_a_client_of_a_server_is_light_and_says_when_it_was_forked(server):
    script = f"""
import os, sys, lookalike
clients = [lookalike.Client(url) for url in ({str(server.http.base_url)!r}, "grpc://{server.grpc_address}")]
assert clients[0].get_model() == clients[1].get_model()
assert not {{"onnxruntime", "onnx", "fastapi", "torch"}} & set(sys.modules)
clients[1].close()
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
print(lookalike.Client({str(server.http.base_url)!r}).get_model().name, flush=True)
clients[0].get_model()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.stdout == "detr-vip-small\n" and "make a new one in each process" in done.stderr, done.stderr
