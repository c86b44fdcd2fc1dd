"""The bar of a long search, on a real terminal, and Ctrl-C."""

import os
import pty
import re
import select
import signal
import subprocess
import termios

import pytest
from harness import COIN, FROM_SOURCE, encoded, hear_ctrl_c, picture, wait_until


@pytest.mark.parametrize("is_remote", [True, False], ids=["REST", "in process"])
def test_a_long_search_shows_its_tiles_and_ctrl_c_stops_it(server, cache_dir, tmp_path, is_remote):
    picture("gravel").resize((4000, 4000)).save(tmp_path / "vast.jpg")
    local = ["--threads", "1", "--cache-dir", cache_dir, "--data-dir", tmp_path]
    where = ["--server", str(server.http.base_url)] if is_remote else local
    left = server.metric("lookalike_requests_total", operation="detect", status="499")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [*FROM_SOURCE, "detect", tmp_path / "vast.jpg", "--box", "2000,2000,2016,2016", *where]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, preexec_fn=hear_ctrl_c) as process:
        os.close(terminal)
        try:
            shown = b""
            while not (tiles := re.search(rb"([1-9]\d*)/(\d+) tiles", shown)):
                assert select.select([screen], [], [], 120)[0], shown
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130 and process.stdout.read() == b""
        finally:
            process.kill()
            os.close(screen)
    assert int(tiles[2]) > 10 + int(tiles[1])
    wait_until(lambda: server.metric("lookalike_requests_total", operation="detect", status="499") == left + is_remote)
    wait_until(lambda: server.metric("lookalike_in_use", resource="queued_requests") == 0)


def test_a_token_must_be_long_and_is_forgotten_with_its_request(server):
    body = {"image": encoded(picture("coins")), "examples": [COIN]}
    refused = server.http.post("/v1/detect", json=body, headers={"x-progress-token": "1"})
    assert refused.status_code == 422 and "32 to 64" in refused.json()["detail"]
    server.http.post("/v1/detect", json=body, headers={"x-progress-token": "a" * 32}).raise_for_status()
    assert server.http.get(f"/v1/progress/{'a' * 32}").json() == {"done": 0, "planned": 0}
