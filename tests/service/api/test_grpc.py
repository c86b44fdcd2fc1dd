"""What only gRPC has: the frame stream, health checking, reflection, and its wire format."""

import json
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from harness import COIN, picture, saved, wait_until
from hypothesis import example, given
from hypothesis import strategies as st
from transports import Grpc, Refused, as_json

from lookalike.proto import generate, lookalike_pb2, lookalike_pb2_grpc
from lookalike.service.api.grpc.wire import read_fields
from lookalike.service.schema.errors import InvalidRequest

PNG = saved(picture("coins"))


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.grpc_address) as opened:
        yield opened


@pytest.fixture
def stub(channel):
    return lookalike_pb2_grpc.LookalikeStub(channel)


def frame(frame_id, image=PNG):
    return lookalike_pb2.Frame(frame_id=frame_id, request={"image": image, "examples": [COIN]})


def test_a_stream_answers_the_newest_frame_and_counts_the_rest(server, stub):
    before = server.metric("lookalike_dropped_frames_total")
    results = list(stub.DetectStream(frame(index) for index in range(200)))
    ids = [result.frame_id for result in results]
    assert ids == sorted(set(ids)) and ids[-1] == 199 and len(ids) < 200
    assert results[-1].dropped_frames == 200 - len(ids) == server.metric("lookalike_dropped_frames_total") - before
    assert {"prompt_set_version": None} | as_json(results[-1].response) == server.detect(PNG, examples=[COIN])


def test_a_bad_frame_fails_alone(stub):
    results = []

    def in_step():
        for sent, each in enumerate([frame(7, b"not an image"), lookalike_pb2.Frame(frame_id=8), frame(9)]):
            wait_until(lambda sent=sent: len(results) == sent)
            yield each

    for result in stub.DetectStream(in_step()):
        results.append((result.frame_id, result.error.code, result.response.width, result.dropped_frames))
    assert results == [(7, "INVALID_ARGUMENT", 0, 0), (8, "INVALID_ARGUMENT", 0, 0), (9, "", 384, 0)]


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([1, 2, 3, 4], r"person_boxes\[0\]: Input should be a valid list"),
        ([[1, 2, None, "4"]], r"person_boxes\[0\]\[2\]"),
        ([{"x": {"y": 1}}], r"person_boxes\[0\]"),
        (json.loads("[" * 20 + "]" * 20), "nested"),
    ],
)
def test_a_list_of_boxes_that_holds_anything_else_is_named(server, boxes, cause):
    with pytest.raises(Refused, match=f"INVALID_ARGUMENT.*{cause}"):
        Grpc(server).interactions(PNG, person_boxes=boxes)


def test_typed_lists_of_boxes_stand_for_the_plain_ones(server):
    api, person, thing = Grpc(server), [20, 15, 300, 300], [275, 145, 380, 300]
    asked = {"queries": [{"verb": "hold", "object": "cup"}], "threshold": 0}
    typed = {"typed_person_boxes": {"boxes": [{"xyxy": person}]}, "typed_object_boxes": {"boxes": [{"xyxy": thing}]}}
    plain = api.interactions(PNG, person_boxes=[person], object_boxes=[thing], **asked)
    assert plain["interactions"] and api.interactions(PNG, **typed, **asked) == plain
    assert api.stream("interactions", PNG, **typed, **asked) == plain
    assert api.interactions(PNG, **typed | {"typed_person_boxes": {}}, **asked)["interactions"] == []
    with pytest.raises(Refused, match="not both"):
        api.interactions(PNG, person_boxes=[person], **typed)


def test_a_cancelled_stream_gives_back_what_it_held(server, stub):
    call = stub.DetectStream(frame(index) for index in range(100_000))
    next(call)
    call.cancel()
    wait_until(lambda: server.metric("lookalike_in_use") == 0)


def test_health_and_reflection_name_the_service(channel):
    for name in ("", "lookalike.v1.Lookalike"):
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name))
        assert reply.status == reply.SERVING
    database = ProtoReflectionDescriptorDatabase(channel)
    assert "lookalike.v1.Lookalike" in database.get_services()
    assert database.FindFileContainingSymbol("lookalike.v1.Frame").package == "lookalike.v1"


def test_every_declared_method_is_served(channel):
    for method in lookalike_pb2.DESCRIPTOR.services_by_name["Lookalike"].methods:
        call = channel.unary_unary(f"/lookalike.v1.Lookalike/{method.name}").future(b"")
        assert call.code() in (grpc.StatusCode.OK, grpc.StatusCode.INVALID_ARGUMENT), method.name


def test_an_image_above_grpcs_usual_4_mb_is_accepted(stub):
    assert stub.Detect(lookalike_pb2.DetectRequest(image=PNG + bytes(8_000_000), examples=[COIN])).width == 384


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\xff" * 20, "not a valid"), (b"\x12\x00" * 1_000_001, "1,000,000 values")],
    ids=["junk", "many"],
)
def test_a_bad_message_is_named(channel, data, cause):
    call = channel.unary_unary("/lookalike.v1.Lookalike/Detect").future(data)
    assert call.code() == grpc.StatusCode.INVALID_ARGUMENT and cause in call.details()


@given(st.integers(0, 60), st.binary(max_size=8))
@example(29, b"\xa5\xa8\xc3\xebx\xc1\x18")  # a length that runs far past the end
def test_a_damaged_message_is_read_or_refused(at, junk):
    whole = frame(2**63, b"image").SerializeToString()
    try:
        assert read_fields(lookalike_pb2.Frame, whole[:at] + junk + whole[at + 1 :]).keys() <= {"frame_id", "request"}
    except InvalidRequest as error:
        assert "not a valid lookalike.v1.Frame" in str(error)


def test_the_generated_code_is_current(tmp_path):
    generate.generate(tmp_path)
    fresh = list((tmp_path / "lookalike" / "proto").iterdir())
    assert len(fresh) == 3
    for file in fresh:
        assert file.read_text() == Path(generate.__file__).with_name(file.name).read_text()
