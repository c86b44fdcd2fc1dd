"""gRPC answers as REST does."""

from pathlib import Path

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from harness import COIN, encoded, picture, saved

from lookalike.proto import generate, lookalike_pb2, lookalike_pb2_grpc

PNG = saved(picture("coins"))


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.grpc_address) as channel:
        yield lookalike_pb2_grpc.LookalikeStub(channel)


@pytest.mark.parametrize("fields", [{"examples": [COIN]}, {"prompt_set": "grpc", "threshold": 0, "max_detections": 40}])
def test_detect_matches_rest(server, stub, fields):
    server.http.put("/v1/prompt-sets/grpc", json={"images": [{"image": encoded(PNG), "examples": [COIN]}]})
    reply = stub.Detect(lookalike_pb2.DetectRequest(image=PNG, **fields))
    as_json = MessageToDict(reply, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
    assert {"prompt_set_version": None} | as_json == server.detect(PNG, **fields)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"examples": [COIN | {"box": [50.0, 50.0, 10.0, 10.0]}]}, grpc.StatusCode.INVALID_ARGUMENT),
        ({"prompt_set": "never made"}, grpc.StatusCode.NOT_FOUND),
    ],
)
def test_errors_match_rest(server, stub, fields, code):
    with pytest.raises(grpc.RpcError) as caught:
        stub.Detect(lookalike_pb2.DetectRequest(image=PNG, **fields))
    detail = server.http.post("/v1/detect", json={"image": encoded(PNG), **fields}).json()["detail"]
    assert (caught.value.code(), caught.value.details()) == (code, detail)


def test_an_image_above_grpcs_usual_4_mb_is_accepted(stub):
    bitmap = saved(picture("astronaut").resize((1600, 1600)), "BMP")
    assert stub.Detect(lookalike_pb2.DetectRequest(image=bitmap, examples=[COIN])).width == 1600


def test_the_generated_code_is_current(tmp_path):
    generate.generate(tmp_path)
    fresh = list((tmp_path / "lookalike" / "proto").iterdir())
    assert len(fresh) == 3
    for file in fresh:
        assert file.read_text() == Path(generate.__file__).with_name(file.name).read_text()
