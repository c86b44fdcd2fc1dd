"""Metrics, logs and request ids."""

import hashlib
import json
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
from harness import COIN, encoded, picture, saved, wait_until
from prometheus_client import REGISTRY
from transports import Grpc, Refused, Rest

from lookalike.service.runtime import metrics
from lookalike.service.runtime.calls import Call
from lookalike.service.schema import errors
from lookalike.service.schema.errors import Fault
from lookalike.service.schema.messages import DetectResponse

JPEG = saved(picture("coins"), "JPEG")


def entries(server, request_id):
    wait_until(lambda: request_id in server.log.read_text())
    lines = [line for line in server.log.read_text().splitlines() if request_id in line]
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("transport", [Rest, Grpc])
def test_a_request_is_counted_timed_and_logged(server, transport):
    name = transport.__name__.lower()
    expected = [
        ("lookalike_requests_total", {"transport": name, "operation": "detect", "status": "200"}, 2),
        ("lookalike_errors_total", {"transport": name, "kind": "NotFound"}, 1),
        ("lookalike_cache_lookups_total", {"cache": "features", "result": "miss"}, 1),
        ("lookalike_cache_lookups_total", {"cache": "features", "result": "hit"}, 1),
        ("lookalike_decode_seconds_count", {}, 1),
        ("lookalike_queue_seconds_count", {}, 2),
        ("lookalike_inference_seconds_count", {}, 2),
    ]
    before = [server.metric(metric, **labels) for metric, labels, _ in expected]
    api = transport(server, {"x-request-id": f"traced-{name}"})
    for _ in range(2):
        model = api.detect(JPEG + name.encode(), examples=[COIN])["model"]
    with pytest.raises(Refused) as caught:
        api.get("never made")

    for (metric, labels, rise), start in zip(expected, before, strict=True):
        assert server.metric(metric, **labels) - start == rise, (metric, labels)
    assert server.metric("lookalike_model_info", name=model) == 1
    assert server.metric("lookalike_batch_size_count", stage="detect") >= 2
    assert caught.value.headers["x-request-id"] == f"traced-{name}"
    first, _, last = entries(server, f"traced-{name}")
    assert (first["operation"], first["status"]) == ("detect", 200) and first["duration_ms"] >= first["inference_ms"]
    assert (last["operation"], last["status"], last["error"]) == ("get_prompt_set", 404, "NotFound")


def test_nothing_that_a_caller_wrote_reaches_logs_or_metrics(server):
    secret = "confidential"
    for api in (Rest(server), Grpc(server)):
        api.put(secret, (JPEG, [COIN | {"label": secret}]))
        api.detect(JPEG, prompt_set=secret)
        with pytest.raises(Refused, match=secret):
            api.detect(secret.encode(), examples=[COIN])
    server.http.get(f"/{secret}?{secret}", headers={"authorization": f"Bearer {secret}"})
    server.http.request(secret.upper(), "/v1/detect")
    reply = server.http.get("/v1/prompt-sets", headers={"x-request-id": f'{secret}" "level": "error'})
    assert re.fullmatch("[0-9a-f]{32}", reply.headers["x-request-id"])
    assert entries(server, reply.headers["x-request-id"])
    for text in (server.log.read_text(), server.http.get("/metrics").text):
        assert secret not in text.lower() and encoded(JPEG)[100:140] not in text
    digest = hashlib.sha256(secret.encode()).hexdigest()[:8]
    assert server.metric("lookalike_set_detections_count", prompt_set=digest) == 2


def test_counts_and_scores_are_kept_for_the_sets_used_last():
    def sample(metric, name, **labels):
        digest = hashlib.sha256(name.encode()).hexdigest()[:8]
        return REGISTRY.get_sample_value(f"lookalike_set_{metric}", {"prompt_set": digest} | labels)

    found = [{"label": "a", "score": score, "box": [0, 0, 1, 1]} for score in (0.95, 0.45, 0.2)]
    rest = {"counts": {}, "truncated": False, "warnings": [], "model": "", "prompt_set_version": 1}
    reply = DetectResponse(width=1, height=1, detections=found, threshold=0.15, **rest)
    for number in range(metrics.MAX_SETS):
        metrics.count_detections("busy", reply, 0.3)
        metrics.count_detections(str(number), reply, 0.3)
    assert sample("detections_sum", "busy") == 2 * sample("scores_bucket", "busy", le="0.5") == 2 * metrics.MAX_SETS
    assert (sample("scores_count", "0"), sample("scores_count", "1")) == (None, 2)


def test_the_errors_that_raise_alerts_are_counted_from_zero():
    rules = (Path(__file__).parents[3] / "deploy" / "alerts.yml").read_text()
    kinds = [kind for choice in re.findall(r'kind=~?"(.*?)"', rules) for kind in choice.split("|")]
    scrape = "import lookalike.service.runtime.metrics, prometheus_client as p; print(p.generate_latest().decode())"
    at_start = subprocess.check_output([sys.executable, "-c", scrape], text=True)
    assert "Fault" in kinds
    for kind, transport in product(kinds, ("rest", "grpc")):
        assert issubclass(getattr(errors, kind), errors.ServiceError)
        assert f'lookalike_errors_total{{kind="{kind}",transport="{transport}"}} 0.0' in at_start


def test_a_fault_is_logged_and_its_text_kept_from_the_caller(caplog):
    with pytest.raises(Fault) as caught, Call("rest", "detect").observed():
        raise KeyError("an inner detail")
    assert "inner detail" in caplog.text and "inner detail" not in str(caught.value)
