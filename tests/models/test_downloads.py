"""A first start whose download breaks off."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import FROM_SOURCE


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
