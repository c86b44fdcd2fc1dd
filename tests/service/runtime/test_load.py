"""Limits, overload, callers who leave, and shutdown, on a real server."""

import json
import queue
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest
from harness import COIN, encoded, picture, running_server, saved, wait_until
from transports import Grpc, Refused, Rest

from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc

JPEG = saved(picture("coins"), "JPEG")
SMALL = saved(picture("coins").resize((96, 76)), "JPEG", quality=20)
LONG_JOB = [{"image": SMALL + bytes(index), "examples": [{"box": [8, 8, 56, 56]}]} for index in range(100)]
"""With no feature cache this takes far longer than any test waits for it."""


@pytest.fixture(scope="module")
def small(tmp_path_factory, cache_dir):
    limits = {"REQUEST_BYTES": 400_000, "BUFFERED_BYTES": 500_000, "QUEUED_REQUESTS": 2, "STREAMS": 1}
    env = {f"LOOKALIKE_MAX_{name}": str(limit) for name, limit in limits.items()}
    flags = "--feature-cache-bytes", "0", "--body-timeout-s", "3", "--drain-s", "600", "--threads", "1"
    with running_server(tmp_path_factory.mktemp("small"), cache_dir, *flags, env=env) as started:
        yield started


def in_use(server, resource):
    return server.metric("lookalike_in_use", resource=resource)


@contextmanager
def stub_of(server):
    with grpc.insecure_channel(server.grpc_address) as channel:
        yield lookalike_pb2_grpc.LookalikeStub(channel)


@contextmanager
def raw_put(server, body, length):
    with socket.create_connection((server.http.base_url.host, server.http.base_url.port), 60) as connection:
        head = f"PUT /v1/prompt-sets/long HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
        connection.sendall(head.encode() + body)
        yield connection


@contextmanager
def long_job_by_rest(server):
    body = json.dumps({"images": [image | {"image": encoded(image["image"])} for image in LONG_JOB]}).encode()
    with raw_put(server, body, len(body)):
        yield


@contextmanager
def long_job_by_grpc(server):
    with stub_of(server) as stub:
        call = stub.PutPromptSet.future(lookalike_pb2.ExampleImagesRequest(name="long", images=LONG_JOB))
        yield
        call.cancel()


def test_a_body_over_the_limit_is_refused_however_it_comes(small):
    post = small.http.post
    for body in (
        {"content": b" " * 400_001},
        {"content": iter([b" " * 200_001] * 2)},
        {"files": {"f": bytes(400_001)}},
    ):
        reply = post("/v1/detect", **body)
        assert reply.status_code == 413 and "400,000" in reply.json()["detail"]
    with pytest.raises(Refused, match=r"RESOURCE_EXHAUSTED.*400000"):
        Grpc(small).detect(bytes(400_001), examples=[COIN])


def test_a_stalled_upload_holds_only_its_bytes_and_not_for_ever(small):
    with raw_put(small, b" " * 300_000, 400_000) as connection:
        wait_until(lambda: in_use(small, "buffered_bytes") >= 300_000)
        assert in_use(small, "queued_requests") == 0
        for transport in (Rest, Grpc):
            with pytest.raises(Refused, match=r"RESOURCE_EXHAUSTED.*500,000 buffered bytes"):
                transport(small).detect(bytes(250_000), examples=[COIN])
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
    assert small.metric("lookalike_in_use") == 0


def test_a_set_too_large_to_import_is_not_exported(small):
    api = Grpc(small)
    api.put("large", (JPEG + bytes(320_000), [COIN]))
    with pytest.raises(Refused, match="--max-request-bytes"):
        api.export("large")


def test_long_jobs_starve_nobody_overload_is_refused_and_leavers_are_dropped(small):
    alone = small.detect(JPEG, examples=[COIN], threshold=0)
    with long_job_by_rest(small):
        wait_until(lambda: in_use(small, "queued_requests") == 1)
        assert small.detect(JPEG, examples=[COIN], threshold=0) == alone
        with long_job_by_grpc(small):
            wait_until(lambda: in_use(small, "queued_requests") == 2)
            for transport in (Rest, Grpc):
                with pytest.raises(Refused, match=r"RESOURCE_EXHAUSTED.*2 queued requests") as caught:
                    transport(small).detect(JPEG, examples=[COIN])
                assert caught.value.headers["retry-after"] == "1"
            assert small.http.get("/readyz").status_code == 200
    wait_until(lambda: small.metric("lookalike_in_use") == 0)
    for transport in ("rest", "grpc"):
        assert small.metric("lookalike_requests_total", transport=transport, status="499") == 1
    assert small.http.get("/v1/prompt-sets/long").status_code == 404


def test_a_deadline_ends_the_work(small):
    with stub_of(small) as stub:
        call = stub.PutPromptSet.future(lookalike_pb2.ExampleImagesRequest(name="late", images=LONG_JOB), timeout=0.3)
        assert call.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    wait_until(lambda: small.metric("lookalike_in_use") == 0)
    assert small.http.get("/v1/prompt-sets/late").status_code == 404


def test_neighbours_change_no_bit_and_a_bad_one_fails_alone(server):
    api, files = Rest(server), [JPEG + b"neighbours" + bytes(index) for index in range(4)]
    alone = api.detect(JPEG, examples=[COIN], threshold=0)
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(api.detect, file, examples=[COIN], threshold=0) for file in [JPEG[:900], SMALL, *files]]
    assert "truncated" in str(calls[0].exception()) and "outside the image" in str(calls[1].exception())
    assert [call.result() for call in calls[2:]] == [alone] * 4


def test_what_outlasts_the_drain_is_told_that_the_service_is_stopping(tmp_path, cache_dir):
    images = [(image["image"], image["examples"]) for image in LONG_JOB]
    flags = "--drain-s", "1", "--threads", "1"
    with running_server(tmp_path, cache_dir, *flags) as server, ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(transport(server).put, "long", *images) for transport in (Rest, Grpc)]
        with raw_put(server, b" ", 2) as upload:
            wait_until(lambda: in_use(server, "queued_requests") == 2)
            server.process.terminate()
            assert upload.recv(100).startswith(b"HTTP/1.1 503")
        for call in calls:
            with pytest.raises(Refused, match=r"UNAVAILABLE: the service is stopping.*--drain-s, 1 s") as caught:
                call.result()
            assert (caught.value.headers["x-error"], caught.value.headers["retry-after"]) == ("ShuttingDown", "1")
        assert server.process.wait(60) == 0
    assert "Traceback" not in server.log.read_text()


def test_sigterm_answers_what_was_accepted_and_ends_streams(small):
    """Last, since it stops the server."""
    frames, images = queue.Queue(), [(image["image"], image["examples"]) for image in LONG_JOB[:6]]
    with stub_of(small) as stub, ThreadPoolExecutor(2) as pool:
        stream = stub.DetectStream(iter(frames.get, None))
        wait_until(lambda: in_use(small, "streams") == 1)
        assert stub.DetectStream(iter([])).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        calls = [pool.submit(transport(small).put, transport.__name__, *images) for transport in (Rest, Grpc)]
        wait_until(lambda: in_use(small, "queued_requests") == 2)
        small.process.terminate()
        assert [len(call.result()["examples"]) for call in calls] == [6, 6]
        assert stream.code() == grpc.StatusCode.UNAVAILABLE and "open the stream again" in stream.details()
        frames.put(None)
    assert small.process.wait(60) == 0
    assert "Traceback" not in small.log.read_text()
