"""What the trials with a real Label Studio share: starting it on loopback, and a user's steps in its API.

It needs an environment of its own: `uv venv --python 3.12 ls && uv pip install --python ls label-studio`.
"""

import argparse
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from lookalike.service.settings import Options

QUIET = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
LOCAL_MODEL = {"ML_BLOCK_LOCAL_IP": "false", "SSRF_PROTECTION_ENABLED": "false"}
"""By default it calls no model and no webhook at a private address."""
START_TIMEOUT_S = 900


def parser_of(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", type=Path, help="Label Studio's command, such as ls/bin/label-studio")
    parser.add_argument("--cache-dir", type=Path, default=Options().cache_dir)
    parser.add_argument("--threads", help="the server's; by default, one for each core")
    return parser


@contextmanager
def label_studio(program: Path, folder: Path, document_root: Path, **more: str) -> Iterator[httpx.Client]:
    """A client that is logged in to a new installation in `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex(20)
    files = {"LOCAL_FILES_SERVING_ENABLED": "true", "LOCAL_FILES_DOCUMENT_ROOT": str(document_root)}
    env = os.environ | QUIET | files | more | {"PYTHONPATH": "", "XDG_CONFIG_HOME": str(folder)}
    user = "--username", "trial@example.com", "--password", token, "--user-token", token, "--enable-legacy-api-token"
    place = "--internal-host", "127.0.0.1", "--port", str(port), "--data-dir", str(folder / "label-studio")
    command = [str(program), "start", "--no-browser", *place, *user]
    headers, log = {"authorization": f"Token {token}"}, folder / "label-studio.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=env, stdout=output, stderr=output) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=300, trust_env=False) as http,
    ):
        try:
            deadline = time.monotonic() + START_TIMEOUT_S
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    http.get("/health")
                    break
                time.sleep(1)
            else:
                raise SystemExit(log.read_text())
            yield http
        finally:
            process.terminate()


def call(http: httpx.Client, verb: str, path: str, body: object = None, **options: Any) -> Any:
    reply = http.request(verb, path, json=body, **options)
    if reply.is_error:
        raise SystemExit(f"{verb} {path}: {reply.status_code} {reply.text[:2000]}")
    return reply.json() if reply.content else None


def new_project(http: httpx.Client, labelled: Path) -> int:
    """As docs/pre-label.md says, from the folder that `lookalike label` wrote."""
    interface = (labelled / "label-studio.xml").read_text("utf-8")
    project = call(http, "POST", "/api/projects/", {"title": "Trial", "label_config": interface})["id"]
    call(http, "POST", "/api/storages/localfiles/", {"project": project, "path": str(labelled / "images")})
    tasks = {"file": ("label-studio.json", (labelled / "label-studio.json").read_bytes())}
    call(http, "POST", f"/api/projects/{project}/import", files=tasks)
    return project


def tasks_of(http: httpx.Client, project: int) -> list[Any]:
    """In the order in which they were imported, with their predictions."""
    found = call(http, "GET", "/api/tasks/", params={"project": project, "fields": "all", "page_size": 1000})
    return sorted(found["tasks"], key=lambda task: task["id"])
