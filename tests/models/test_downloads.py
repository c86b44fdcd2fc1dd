"""Downloads that are slow, or that break off."""

import hashlib
import logging
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import FROM_SOURCE, wait_until
from huggingface_hub import constants

from lookalike.errors import ModelLoading
from lookalike.models.towers.source import HubFile, hub_file
from lookalike.service.runtime import on_demand


class BrokenHub(BaseHTTPRequestHandler):
    """Promises a file, and hangs up before its first byte."""

    def do_HEAD(self):
        self.send_response(200)
        for header in {"content-length": "1000", "etag": '"1"', "x-repo-commit": "0" * 40}.items():
            self.send_header(*header)
        self.end_headers()

    do_GET = do_HEAD


def test_an_interrupted_download_gets_a_message_and_leaves_no_model(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), BrokenHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "hub")}
        places = ["--port", "0", "--grpc-port", "0", "--data-dir", tmp_path, "--cache-dir", tmp_path / "cache"]
        done = subprocess.run([*FROM_SOURCE, "serve", *places], capture_output=True, text=True, env=env, timeout=300)
        hub.shutdown()
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("lookalike: cannot download facebook/dinov2-small (peer closed")
    assert not list(tmp_path.rglob("*.onnx"))


def test_a_refusal_and_the_log_say_how_far_a_download_has_come(tmp_path, monkeypatch, caplog):
    half, go_on = bytes(1_000_000), threading.Event()

    class SlowHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"content-length": "2000000", "etag": '"1"', "x-repo-commit": "0" * 40}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(half)
            go_on.wait(60)
            self.wfile.write(half)

    file = HubFile("some/tower", "0" * 40, "weights", hashlib.sha256(2 * half).hexdigest())
    tower = on_demand.OnDemand("the tower", lambda: hub_file(file), lambda: tmp_path / "prepared", waits=False)
    caplog.set_level(logging.INFO, on_demand.log.name)
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowHub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{hub.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        changes = {"HUGGINGFACE_CO_URL_TEMPLATE": url, "HF_HUB_CACHE": str(tmp_path), "DOWNLOAD_CHUNK_SIZE": len(half)}
        for name, value in changes.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(on_demand, "LOG_EVERY_S", 0)
        with pytest.raises(ModelLoading):
            tower.get()
        wait_until(lambda: "Fetching the tower: 1 of 2 MB" in caplog.text)
        with pytest.raises(ModelLoading, match="1 of 2 MB"):
            tower.get()
        go_on.set()
        assert tower.get(patient=True).stat().st_size == 2_000_000 and "Ready: the tower" in caplog.text
        hub.shutdown()
