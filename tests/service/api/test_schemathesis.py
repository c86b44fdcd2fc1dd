"""Requests generated from the OpenAPI description never get a 5xx, or a reply that it does not describe."""

import json
import subprocess
import sys

import pytest
from harness import COIN, picture, running_server

from lookalike import Client

CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance"


@pytest.fixture
def server(tmp_path, cache_dir):
    """Not the shared one: schemathesis replaces and deletes any prompt set whose name it sees in a reply."""
    with running_server(tmp_path / "server", cache_dir, "--threads", "1") as started:
        with Client(str(started.http.base_url)) as client:  # which waits while the model for masks is prepared
            client.segment(picture("coins"), [COIN["box"]])
        yield started


def test_generated_requests_find_no_fault(server, tmp_path):
    description = server.http.get("/openapi.json").json()
    # It tries every list at its longest, and encoding that many images takes minutes.
    description["components"]["schemas"]["ExampleImages"]["properties"]["images"]["maxItems"] = 2
    description["components"]["schemas"]["SegmentRequest"]["properties"]["boxes"]["maxItems"] = 2
    (tmp_path / "openapi.json").write_text(json.dumps(description))
    command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", f"--url={server.http.base_url}"]
    options = f"--checks {CHECKS} --phases examples,coverage,fuzzing --max-examples 10 --seed 1 --no-color".split()
    result = subprocess.run([*command, *options, "--request-timeout=120"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and "generated" in result.stdout, result.stdout + result.stderr
    assert server.metric("lookalike_errors_total", kind="Fault") == 0
