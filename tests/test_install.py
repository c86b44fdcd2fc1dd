"""A plain install, outside the checkout, and the README's commands against it."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from harness import COIN, coins_hit, picture, running_server

from lookalike.models.detr_vip.config import PRESETS
from lookalike.models.towers.source import tower_weights

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so both must be complete."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheel):
    """The bin folder of a new environment that holds only the wheel and its dependencies."""
    environment = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin" / "pip", "install", wheel)
    return environment / "bin"


def test_a_plain_install_adds_one_name_and_is_light(wheel, installed):
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0] for name in archive.namelist() if ".dist-info" not in name} == {"lookalike"}
    assert "torch" not in run(installed / "pip", "list")
    assert sum(file.stat().st_size for file in installed.parent.rglob("*") if file.is_file()) < 600e6


def test_a_command_that_needs_an_extra_names_it(installed, tmp_path):
    done = subprocess.run([installed / "lookalike", "export", "a", "b"], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1 and "pip install" in done.stderr and "Traceback" not in done.stderr


def test_the_readme_works_from_a_first_start_that_downloads_the_backbone(installed, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    empty_hub = {"HF_HOME": str(tmp_path / "hub"), "TQDM_POSITION": "-1"}  # draws the bar as on a terminal
    first_start = {"command": [installed / "lookalike"], "env": empty_hub}
    with running_server(tmp_path, tmp_path / "cache", **first_start) as server:
        address = server.http.base_url.netloc.decode()
        scripts = [block.replace("localhost:8000", address) for block in blocks if "curl" in block]
        outputs = [run("bash", "-ec", script, cwd=tmp_path, env=environment) for script in scripts]
    by_box, by_set = (json.loads(output[output.rindex('{"width"') :]) for output in outputs)
    assert by_box["counts"] == {"coin": 24} and coins_hit(by_box["detections"]) == [1] * 24
    assert by_set["counts"] == {"coin": 24} and by_set["prompt_set_version"] == 1
    assert "100%" in (tmp_path / "server.log").read_text(), "the download shows its progress"


def test_an_install_from_a_git_url_starts_offline_from_a_folder(installed, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "venv"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *step, cwd=source)
    run(installed / "pip", "install", "--force-reinstall", "--no-deps", f"git+{source.as_uri()}")

    offline = {"command": [installed / "lookalike"], "env": {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}}
    with pytest.raises(AssertionError, match="--backbone-dir"), running_server(tmp_path, tmp_path / "cache", **offline):
        pass
    backbone = tower_weights(PRESETS["small"].tower).parent
    for flags in (["--backbone-dir", backbone], []):  # once the model is prepared, the folder is no longer needed
        with running_server(tmp_path, tmp_path / "cache", *flags, **offline) as server:
            assert server.detect(picture("coins"), examples=[COIN])["counts"] == {"coin": 24}
