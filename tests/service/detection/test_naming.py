"""Names that the detector does not know, and the tower that finds them."""

import shutil

import numpy as np
import pytest
from harness import COIN, coins_hit, encoded, picture, running_server, saved, wait_until
from most_coins import MOST_COINS
from PIL import Image

from lookalike import Client
from lookalike.cli.main import main
from lookalike.errors import ModelUnavailable
from lookalike.models.checkpoint import NAMES_FILE, SHIPPED_DETECTOR
from lookalike.models.everyday import Everyday
from lookalike.models.overlap import iou
from lookalike.service.settings import Settings
from lookalike.service.text.tower import Tower

COINS = saved(picture("coins"))

pytestmark = pytest.mark.usefixtures("tower")


def test_a_name_finds_a_crowd(server):
    reply = server.detect(COINS, classes=["coin"])
    assert reply["counts"] == {"coin": MOST_COINS} and not reply["warnings"]
    assert sum(coins_hit(reply["detections"])) == MOST_COINS


def test_absent_names_find_nothing_and_change_nothing(server):
    absent = ["raccoon", "traffic cone", "forklift", "jellyfish"]
    alone, reply = (server.detect(COINS, classes=["coin", *others]) for others in ([], absent))
    assert [reply["counts"][name] for name in absent] == [0] * 4
    assert reply["counts"]["coin"] == alone["counts"]["coin"]
    assert reply["detections"][0]["score"] == pytest.approx(alone["detections"][0]["score"], rel=1e-4)


def test_meaningless_names_find_nothing_and_say_so(server):
    names = ["asdfgh", "class_0", "???", "SKU-88213"]
    reply = server.detect(picture("chelsea"), classes=names)
    assert reply["counts"] == dict.fromkeys(names, 0)
    assert ["check its spelling" in warning for warning in reply["warnings"]] == [True] * 4


def test_of_two_names_the_better_takes_the_object(server):
    assert server.detect(picture("chelsea"), classes=["kitten", "puppy"])["counts"] == {"kitten": 1, "puppy": 0}


def test_a_similar_thing_is_not_taken_for_what_is_there_but_a_broader_name_is(server):
    counts = [server.detect(picture("chelsea"), classes=[name])["counts"][name] for name in ("lynx", "animal")]
    assert counts == [0, 1]


def test_the_tower_looks_at_the_region_alone(server):
    scene = picture("coins").convert("RGB").resize((1600, 1200))
    scene.paste(picture("chelsea").resize((360, 240)), (1200, 100))
    found = server.detect(scene, classes=["kitten"], region=[1100, 0, 1600, 450])["detections"]
    assert len(found) == 1 and iou(np.array([found[0]["box"]]), np.array([[1200, 100, 1560, 340]])) > 0.5


def test_a_blank_strip_holds_nothing(server):
    assert server.detect(Image.new("RGB", (3000, 40)), classes=["kitten"])["counts"] == {"kitten": 0}


def test_a_set_holds_a_name_and_its_corrections(server):
    server.http.put("/v1/prompt-sets/open", json={"classes": ["coin"]}).raise_for_status()
    found = server.detect(COINS, prompt_set="open")["detections"]
    assert found == server.detect(COINS, classes=["coin"])["detections"]
    wrong = {"label": "coin", "box": found[0]["box"], "negative": True, "scope": "self"}
    assert server.detect(COINS, prompt_set="open", examples=[wrong])["detections"] == found[1:]
    similar = server.detect(COINS, prompt_set="open", examples=[wrong | {"scope": "similar"}])["detections"]
    assert sum(each["score"] for each in similar) < sum(each["score"] for each in found[1:])
    assert not (iou(np.array([wrong["box"]]), np.array([each["box"] for each in similar]).reshape(-1, 4)) > 0.5).any()
    server.http.delete("/v1/prompt-sets/open").raise_for_status()


def test_a_detector_without_names_has_nothing_to_look_for(tmp_path, cache_dir, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SHIPPED_DETECTOR, "model", ignore=shutil.ignore_patterns(NAMES_FILE))
    for name, value in {"MODEL": tmp_path / "model", "CACHE_DIR": cache_dir, "DATA_DIR": tmp_path / "data"}.items():
        monkeypatch.setenv(f"LOOKALIKE_{name}", str(value))
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "a.png").write_bytes(COINS)
    for command in ("detect photos/a.png", "label photos --output out"):
        with pytest.raises(SystemExit, match=r"nothing to look for.*knows no names, and so not 'coin'"):
            main([*command.split(), "--class", "coin"])
    assert not (tmp_path / "out" / "annotations.json").exists()


def test_the_shipped_everyday_vectors_are_those_of_their_sentences(cache_dir):
    tower = Tower(Settings(cache_dir=cache_dir, threads=1))
    for kind, sentences in Everyday.load().sentences.items():
        assert len(tower.everyday[kind]) == len(sentences)
        assert tower.everyday[kind][-1] @ tower.read(sentences[-1:])[0] > 0.999


def test_only_open_names_need_the_tower_and_a_server_says_when_it_has_none(tmp_path, cache_dir):
    (cache := tmp_path / "cache").mkdir()
    for folder in cache_dir.glob("*-*"):
        if not folder.name.startswith("siglip"):
            (cache / folder.name).symlink_to(folder)
    with running_server(tmp_path, cache, "--threads", "1", "--backbone-dir", tmp_path) as server:
        assert server.detect(COINS, examples=[COIN], classes=["coin", "cat"])["counts"]["coin"] == MOST_COINS
        server.http.put("/v1/prompt-sets/a", json={"images": [{"image": encoded(COINS), "examples": [COIN]}]})
        assert server.detect(COINS, prompt_set="a")["counts"]["coin"]
        assert "open words" not in server.log.read_text()

        reply = server.http.post("/v1/detect", json={"image": encoded(COINS), "classes": ["coin"]})
        assert (reply.status_code, reply.headers["x-error"], reply.headers["retry-after"]) == (503, "ModelLoading", "5")
        wait_until(lambda: "holds no model.safetensors" in server.log.read_text())
        with Client(f"grpc://{server.grpc_address}") as client, pytest.raises(ModelUnavailable, match="log has"):
            client.detect(COINS, classes=["coin"])
        assert server.detect(COINS, classes=["cat"])["counts"] == {"cat": 0}
