"""The deployment files and the manual name only settings and metrics that exist, and the manual names them all."""

import re
from pathlib import Path

from lookalike.service.settings import Options

ROOT = Path(__file__).parents[1]


def found_in(pattern, *globs):
    files = [file for glob in globs for file in ROOT.glob(glob) if file.is_file()]
    return {name for file in files for name in re.findall(pattern, file.read_text("utf-8"))}


def test_variables_are_settings():
    used = found_in(r"LOOKALIKE_(\w+)", "Dockerfile", "docker-compose.yml", "k8s/**/*", "docs/deployment.md")
    assert used and used <= {name.upper() for name in Options.model_fields}


def test_every_setting_is_documented():
    assert found_in(r"\n\| `--([a-z-]+)`", "docs/settings.md") == {n.replace("_", "-") for n in Options.model_fields}


def test_metrics_are_served_and_documented(server):
    served = set(re.findall(r"# TYPE (lookalike_\w+)", server.http.get("/metrics").text))
    queried = found_in(r"(lookalike_\w+?)(?:_bucket|_sum|_count)?\b", "deploy/**/*")
    assert queried and queried <= served == found_in(r"`(lookalike_\w+)`", "docs/operations.md")
