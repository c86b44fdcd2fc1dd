"""Each way to install, from a clone as Git on Windows makes it, and the README's commands."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from harness import COIN, coins_hit, picture, running_server
from uv import find_uv_bin

from lookalike.models.detr_vip.config import PRESETS
from lookalike.models.towers.source import SERVED_FILES, tower_weights

ROOT = Path(__file__).parents[1]
UV = find_uv_bin()
LIKE_WINDOWS = {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1"}
LABEL = "монета"


def run(*command, code=0, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == code, done.stdout + done.stderr
    assert_clean(done.stderr)
    return done.stderr if code else done.stdout


def assert_clean(log):
    assert "Traceback" not in log and not re.search(r"/lookalike/\S+: EncodingWarning", log), log


@pytest.fixture(scope="module", autouse=True)
def outside_this_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("PYTHONPATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv"), dirs_exist_ok=True)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def clone(tmp_path_factory, repository):
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "-c", "core.symlinks=false", "-c", "core.autocrlf=true", repository, folder)
    assert (folder / "lookalike" / "service").is_file()
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, clone):
    """Built from the sdist, so both must be complete."""
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--out-dir", folder, cwd=clone)
    return next(folder.glob("*.whl"))


def new_environment(folder, requirement):
    run(UV, "venv", folder, cwd=ROOT)
    run(UV, "pip", "install", "--python", folder, requirement)
    return folder / "bin"


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheel):
    """The bin folder of an environment that holds only the wheel and its dependencies."""
    return new_environment(tmp_path_factory.mktemp("environment"), wheel)


def test_a_plain_install_adds_one_name_and_is_light(wheel, installed):
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0] for name in archive.namelist() if ".dist-info" not in name} == {"lookalike"}
    assert "torch" not in run(UV, "pip", "list", "--python", installed.parent)
    assert sum(file.stat().st_size for file in installed.parent.rglob("*") if file.is_file()) < 600e6


def test_the_readme_works_from_a_first_start_that_downloads_the_backbone(clone, tmp_path):
    start, *blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert start == "pip install uv && uv run lookalike serve\n"
    environment = os.environ | {"PATH": f"{Path(UV).parent}{os.pathsep}{os.environ['PATH']}"}
    empty_hub = {"HF_HOME": str(tmp_path / "hub"), "TQDM_POSITION": "-1"}  # draws the bar as on a terminal
    first_start = {"command": [UV, "run", "--directory", clone, "lookalike"], "env": empty_hub}
    with running_server(tmp_path, tmp_path / "cache", **first_start) as server:
        address = server.http.base_url.netloc.decode()
        scripts = [block.replace("localhost:8000", address) for block in blocks if "curl" in block]
        outputs = [run("bash", "-ec", script, cwd=clone, env=environment) for script in scripts]
    by_box, by_set = (json.loads(output[output.rindex('{"width"') :]) for output in outputs)
    assert by_box["counts"] == {"coin": 24} and coins_hit(by_box["detections"]) == [1] * 24
    assert by_set["counts"] == {"coin": 24} and by_set["prompt_set_version"] == 1
    assert "100%" in server.log.read_text(), "the download shows its progress"
    assert "uv.lock" not in run("git", "status", "--short", cwd=clone)


def test_every_command_works_on_a_plain_install_or_names_its_extra(installed, cache_dir, tmp_path):
    used = set()

    def lookalike(line, code=0):
        used.add(line.split()[0])
        return run(installed / "lookalike", *line.split(), code=code, cwd=tmp_path, env=os.environ | LIKE_WINDOWS)

    (tmp_path / "photos").mkdir()
    picture("coins").save(tmp_path / "photos" / "a.png")
    picture("astronaut").save(tmp_path / "person.png")
    plain = {"command": [installed / "lookalike"], "env": LIKE_WINDOWS}
    with running_server(tmp_path, cache_dir, "--threads", "1", **plain) as server:
        at, box = f"--server {server.http.base_url}", f"--box {LABEL}=131,28,179,74"
        for address in (server.http.base_url, f"grpc://{server.grpc_address}"):
            found = lookalike(f"detect photos/a.png {box} --class pony --draw found.jpg --server {address}")
            assert json.loads(found)["counts"][LABEL] == 24
        assert json.loads(lookalike(f"interactions person.png --query wear --query hold {at}"))["width"] == 512
        lookalike(f"prompts create coins photos/a.png {box} {at}")
        lookalike(f"prompts export coins --output coins.json {at}")
        lookalike(f"prompts import copy coins.json {at}")
        assert json.loads(lookalike(f"prompts show copy {at}"))["examples"][0]["label"] == LABEL
        formats = " ".join(f"--format {name}" for name in ("coco", "yolo", "cvat", "label-studio"))
        lookalike(f"label photos --prompt-set copy --output labelled --draw {formats} {at}")
        assert LABEL in (tmp_path / "labelled" / "counts.csv").read_text("utf-8")
        scored = lookalike(f"eval labelled/annotations.json --prompt-set copy {at}", code=1)
        assert "no box to score on an image outside the prompt set" in scored
        assert "uv run --extra video lookalike" in lookalike(f"watch person.png --prompt-set copy {at}", code=1)
    assert_clean(server.log.read_text("cp1252"))
    assert json.loads(lookalike(f"detect photos/a.png {box} --cache-dir {cache_dir} --data-dir data"))["counts"][LABEL]
    assert "siglip" in lookalike("download")

    for line in (
        "export a b",
        "train --data labelled --output run",
        "eval labelled/annotations.json --protocol paper",
        "import inp-cc person.png --descriptions person.png --output b",
    ):
        assert "uv run --extra training lookalike" in lookalike(line, code=1)
    assert "uv run --extra gpu lookalike" in lookalike(
        f"serve --device cuda --data-dir data --cache-dir {cache_dir}", 1
    )
    assert set(re.search(r"{(.*?)}", lookalike("--help"))[1].split(",")) <= used


def test_the_dockerfile_fetches_the_towers_with_a_plain_install(installed, tmp_path):
    fetch = re.search(r"RUN lookalike (.*)", (ROOT / "Dockerfile").read_text("utf-8"))[1]
    fetched = run(installed / "lookalike", *fetch.split(), cwd=tmp_path).splitlines()
    assert [Path(path).name for path in fetched] == [file.name for file in SERVED_FILES.values()]


def test_an_install_from_a_git_url_starts_offline_from_a_folder(repository, tmp_path):
    installed = new_environment(tmp_path / "environment", f"git+{repository.as_uri()}")
    offline = {"command": [installed / "lookalike"], "env": {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}}
    with pytest.raises(AssertionError, match="--backbone-dir"), running_server(tmp_path, tmp_path / "cache", **offline):
        pass
    backbone = tower_weights(PRESETS["small"].tower).parent
    for flags in (["--backbone-dir", backbone], []):  # once the model is prepared, the folder is no longer needed
        with running_server(tmp_path, tmp_path / "cache", *flags, **offline) as server:
            assert server.detect(picture("coins"), examples=[COIN])["counts"] == {"coin": 24}
