import hashlib
import json
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest
import supervision
from harness import COIN, encoded, picture, running_server

from lookalike import Client
from lookalike.client import batches

BOXES = [COIN["box"], [315, 156, 380, 218], [20, 240, 72, 288]]
CLASSES = ["coin", "pièce d'or"]


@pytest.fixture
def name(client):
    yield f"from the command line {uuid.uuid4().hex}"
    for each in client.list_prompt_sets():
        if each.name.startswith("from the command line"):
            client.delete_prompt_set(each.name)


def labelled_folder(kind, count=1):
    """As supervision writes each format."""
    paths = [f"photo {index}.PNG" for index in range(count)]
    for index, path in enumerate(paths):
        picture("coins").point(lambda value, index=index: value + index).save(path)
    boxes = supervision.Detections(np.array(BOXES, float), class_id=np.array([0, 0, 1]))
    dataset = supervision.DetectionDataset(CLASSES, paths, dict.fromkeys(paths, boxes))
    {
        "coco": lambda: dataset.as_coco("data/images", "data/annotations.json"),
        "yolo": lambda: dataset.as_yolo("data/images", "data/labels", "data/data.yaml"),
        "voc": lambda: dataset.as_pascal_voc("data/JPEGImages", "data/Annotations"),
    }[kind]()


@pytest.mark.parametrize("kind", ["yolo", "voc"])
def test_a_set_from_labels(lookalike, client, name, kind):
    labelled_folder(kind)
    for file in Path("data").rglob("*"):  # as Notepad saves them
        if file.suffix in (".json", ".txt", ".yaml", ".xml"):
            file.write_text("\ufeff" + file.read_text("utf-8") + "\n\n", "utf-8", newline="\r\n")
    assert (
        lookalike("prompts", "create", name, "data").out
        == f"{name}, version 1: 2 coin, 1 pièce d'or; complete images: 1\n"
    )
    examples = client.get_prompt_set(name).examples
    assert [each.label for each in examples] == ["coin", "coin", "pièce d'or"]
    assert np.allclose([each.box for each in examples], BOXES, atol=1 if kind == "voc" else 0.02)


def test_shots_and_classes_choose_the_examples(lookalike, client, name, monkeypatch):
    labelled_folder("coco", count=3)
    Path("data/annotations.json").write_text(Path("data/annotations.json").read_text("utf-8"), "utf-8-sig")
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    lookalike("prompts", "create", name, "data", "--shots", "2", "--class", "coin")
    stored = client.get_prompt_set(name)
    assert [each.label for each in stored.examples] == ["coin"] * 4 and stored.version == 1
    assert len(stored.complete_images) == 2, "the boxes that each lost are of no class of the set"
    assert "no box of ['cion']" in lookalike("prompts", "add", name, "data", "--class", "cion", code=1).log


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("</annotation>", "", "not valid XML"),
        ("<xmin>132", "<xmin>1,5", "object 1: xmin"),
        ("<name>coin</name>", "", "object 1: it has no <name>"),
        ("<width>384", "<width>100", "was labelled as 100 x 303"),
        ("<annotation>", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>', "EntitiesForbidden"),
    ],
)
def test_a_broken_voc_file_is_named(lookalike, name, old, new, text):
    labelled_folder("voc")
    file = Path("data/Annotations/photo 0.xml")
    assert old in file.read_text("utf-8")
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    log = lookalike("prompts", "create", name, "data", code=1).log
    assert text in log and "photo 0" in log


def test_editing_exporting_and_importing_lose_nothing_unasked(lookalike, name):
    picture("coins").save("coins.png")
    lookalike("prompts", "create", name, "coins.png", "--box", "coin=131,28,179,74")
    assert "--overwrite" in lookalike("prompts", "create", name, "coins.png", "--box", "1,1,40,40", code=1).log
    marks = ["--not-box", "0,280,20,303", "--interaction", "toss=coin=20,30,70,80,131,28,179,74"]
    assert "1 coin, 1 not object, 1 toss coin" in lookalike("prompts", "add", name, "coins.png", *marks).out
    assert f"{name}\t2\t2\t1" in lookalike("prompts", "list").out.splitlines()
    assert json.loads(lookalike("prompts", "thresholds", name, "--set", "coin=0.45").out) == {"coin": 0.45}

    lookalike("prompts", "export", name, "--output", "set.json")
    assert "--overwrite" in lookalike("prompts", "export", name, "--output", "set.json", code=1).log
    assert "--overwrite" in lookalike("prompts", "import", name, "set.json", code=1).log
    lookalike("prompts", "import", copy := f"{name} 2", "set.json")
    shown = json.loads(lookalike("prompts", "show", copy).out)
    assert shown["thresholds"] == {"coin": 0.45} and shown["interactions"][0]["object_box"] == COIN["box"]
    lookalike("prompts", "image", copy, shown["examples"][0]["image_sha256"], "--output", "back.png")
    assert Path("back.png").read_bytes() == Path("coins.png").read_bytes()
    assert lookalike("prompts", "remove", copy, shown["examples"][1]["id"]).out.endswith("1 coin, 1 toss coin\n")
    assert lookalike("prompts", "thresholds", copy, "--set", "coin=default").out == "{}\n"
    done = lookalike("prompts", "thresholds", copy, "--suggest", "--set", "toss=coin=0.4")
    assert json.loads(done.out) == {"toss coin": 0.4} and "interactions get no suggestion" in done.log
    lookalike("prompts", "delete", copy)
    assert "no prompt set named" in lookalike("prompts", "show", copy, code=1).log


@pytest.mark.parametrize("which", [0, 1])
def test_an_image_that_the_service_refuses_is_named_and_no_part_stays(lookalike, client, name, monkeypatch, which):
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    labelled_folder("coco", count=2)
    labels = json.loads(Path("data/annotations.json").read_text("utf-8"))
    for each in labels["annotations"]:  # a box that the readers accept, and the service takes for fractions
        if each["image_id"] == labels["images"][which]["id"]:
            each["bbox"] = [0, 0, 1.2, 1.2]
    Path("data/annotations.json").write_text(json.dumps(labels))
    assert f"photo {which}.PNG: examples[0].box" in lookalike("prompts", "create", name, "data", code=1).log
    assert "no prompt set named" in lookalike("prompts", "show", name, code=1).log
    old = client.put_prompt_set(name, classes=["cat"])
    lookalike("prompts", "create", name, "data", "--overwrite", code=1)
    assert client.get_prompt_set(name) == old


STOP_IN_THE_SECOND_BATCH = """
import asyncio, os, signal, sys
from lookalike.cli.main import main
from lookalike.client import batches, rest
from lookalike.service.schema import operations
batches.BATCH_BYTES, send, drafts = 1, rest.RestTransport.send, []
signal.signal(signal.SIGINT, signal.default_int_handler)
async def slow_send(self, operation, request):
    if operation is operations.ADD_TO_DRAFT:
        drafts.append(request["draft"])
        if len(drafts) == 2:
            print(request["draft"], flush=True)
            os.kill(os.getpid(), int(sys.argv[1]))
    await asyncio.sleep(0.5)
    return await send(self, operation, request)
rest.RestTransport.send = slow_send
main(sys.argv[2:])
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_import_that_is_stopped_leaves_the_old_set_and_no_draft(lookalike, server, client, name, number):
    old = client.put_prompt_set(name, classes=["cat"])
    images = [{"image": encoded(picture("coins")), "examples": [COIN | {"box": box}]} for box in BOXES]
    Path("set.json").write_text(json.dumps(json.loads(client.export_prompt_set(name)) | {"images": images}))
    script = [sys.executable, "-c", STOP_IN_THE_SECOND_BATCH, str(int(number))]
    done = subprocess.run([*script, "prompts", "import", name, "set.json", "--overwrite"], capture_output=True)
    assert (done.returncode, done.stderr) == (128 + number, b"") and client.get_prompt_set(name) == old
    left = server.http.delete(f"/v1/prompt-sets/{name}/drafts/{done.stdout.decode().strip()}")
    assert left.status_code == 404 and "no draft" in left.text


def test_images_that_keep_all_their_boxes_are_complete_and_empty_ones_are_kept(lookalike, client, name):
    labelled_folder("coco", count=4)
    labels = json.loads(Path("data/annotations.json").read_text("utf-8"))
    whole, crowded, *_ = (image["id"] for image in labels["images"])
    labels["annotations"] = [each for each in labels["annotations"] if each["image_id"] in (whole, crowded)]
    labels["annotations"][-1]["iscrowd"] = 1
    Path("data/annotations.json").write_text(json.dumps(labels))
    photos = {hashlib.sha256(Path(f"photo {index}.PNG").read_bytes()).hexdigest(): index for index in range(4)}

    def complete(*arguments):
        lookalike("prompts", *arguments)
        return sorted(photos[each.image_sha256] for each in client.get_prompt_set(name).complete_images)

    assert complete("create", name, "data") == [0, 2, 3]
    assert complete("create", name, "data", "--overwrite", "--class", "coin") == [0, 1, 2, 3]
    client.put_prompt_set(name, classes=["pièce d'or"])
    assert complete("add", name, "data", "--shots", "1", "--class", "coin") in ([2], [3])
    assert complete("create", name, "data", "--overwrite", "--partly-labelled") == []
    client.put_prompt_set(name, classes=["cat"])
    assert complete("add", name, "data") == [], "the labels say nothing of cats"


def test_a_change_that_may_turn_an_object_into_background_says_so(lookalike, client, name):
    def warns(command, *arguments):
        return "as background" in lookalike("prompts", command, name, *arguments).log

    picture("coins").save("coins.png")
    assert not warns("create", "coins.png", "--box", "coin=131,28,179,74", "--not-box", "0,0,20,20", "--complete")
    assert not warns("add", "coins.png", "--box", "coin=315,156,380,218")
    assert not warns("add", "coins.png", "--box", "medal=20,240,72,288", "--complete")
    assert warns("add", "--by-name", "cat") and warns("add", "coins.png", "--box", "token=191,30,240,73")
    held = client.get_prompt_set(name)
    first, negative, second, *_ = held.examples
    assert warns("remove", first.id) and not warns("remove", negative.id)
    assert not warns("remove", held.complete_images[0].id)
    assert not warns("remove", second.id) and not warns("add", "--by-name", "dog")


def test_an_image_that_is_plainly_not_complete_gets_a_warning_and_so_does_a_mark_that_stays(client, name):
    coins = picture("coins")
    (warning,) = client.put_prompt_set(name, [{"image": coins, "examples": [COIN], "complete": True}]).warnings
    assert warning.startswith("images[0]: it is marked as complete, but about") and "like 'coin'" in warning
    found = client.detect(coins, examples=[COIN]).detections
    others = [{"label": "coin", "box": each.box} for each in found[1:]]
    (warning,) = client.add_examples(name, [{"image": coins, "examples": others, "complete": False}]).warnings
    assert "still marked as complete" in warning
    assert not client.add_examples(name, [{"image": coins, "examples": [COIN], "complete": True}]).warnings


def test_scopes_complete_images_and_class_names(lookalike, client, name):
    picture("coins").save("coins.png")
    assert lookalike("prompts", "create", name, "--by-name", "cat", "--by-name", "dog").out.endswith("dog by name\n")
    lookalike("prompts", "add", name, "coins.png", "--box", "a:b=131,28,179,74:similar", "--not-box", "0,0,20,20:self")
    lookalike("prompts", "add", name, "coins.png", "--complete")
    lookalike("prompts", "remove", name, "--by-name", "cat")
    stored = client.get_prompt_set(name)
    assert [(each.label, each.scope) for each in stored.examples] == [("a:b", "similar"), ("object", "self")]
    assert (stored.classes, len(stored.complete_images)) == (["dog"], 1)
    assert "'self'" in lookalike("prompts", "add", name, "coins.png", "--box", "1,1,40,40:all", code=1).log
    assert "no class name 'cat'" in lookalike("prompts", "remove", name, "--by-name", "cat", code=1).log
    assert "give an image" in lookalike("prompts", "add", name, code=1).log


def test_thresholds_never_overwrite_another_writers(lookalike, client, name, monkeypatch):
    client.put_prompt_set(name, classes=["cat", "dog"])
    update, scores = Client.update_prompt_set, [0.25, 0.75]

    def after_another_writer(self, *arguments, **fields):
        update(client, name, thresholds={"dog": scores.pop()})
        return update(self, *arguments, **fields)

    monkeypatch.setattr(Client, "update_prompt_set", after_another_writer)
    assert json.loads(lookalike("prompts", "thresholds", name, "--set", "cat=0.5").out) == {"cat": 0.5, "dog": 0.75}
    assert "Try again" in lookalike("prompts", "thresholds", name, "--suggest", "--set", "dog=0.5", code=1).log
    assert client.get_prompt_set(name).thresholds == {"cat": 0.5, "dog": 0.25}


def test_a_set_that_is_larger_than_a_request_moves_whole(lookalike, tmp_path, cache_dir, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 200_000)
    monkeypatch.setattr(batches, "MAX_EXAMPLES_PER_IMAGE", 2)
    labelled_folder("coco", count=3)

    def content(name):
        shown = json.loads(lookalike("prompts", "show", name).out)
        return shown["thresholds"], [each | {"id": ""} for each in shown["examples"] + shown["complete_images"]]

    with running_server(tmp_path / "server", cache_dir, "--threads", "1", "--max-request-bytes", "280000") as small:
        monkeypatch.setenv("LOOKALIKE_SERVER", str(small.http.base_url))
        lookalike("prompts", "create", "large", "data")
        lookalike("prompts", "thresholds", "large", "--set", "coin=0.45")
        assert "lookalike prompts export" in small.http.get("/v1/prompt-sets/large/export").json()["detail"]
        lookalike("prompts", "export", "large", "--output", "set.json")
        lookalike("prompts", "import", "copy", "set.json", "--overwrite")
        assert "--overwrite" in lookalike("prompts", "import", "copy", "set.json", code=1).log
        assert "version 2" in lookalike("prompts", "import", "copy", "set.json", "--overwrite").out
        assert content("copy") == content("large") and len(content("copy")[1]) == 9 + 3
