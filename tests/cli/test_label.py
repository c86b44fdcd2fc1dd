import csv
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pillow_heif
import pytest
import supervision
import yaml
from harness import COIN, picture, saved, wait_until
from most_coins import MOST_COINS, are_the_coins
from PIL import ExifTags, Image, ImageOps
from pycocotools.coco import COCO

from lookalike.client.calls import AsyncClient
from lookalike.datasets.sources import read_labels
from lookalike.labelling.output_folder import OutputFolder
from lookalike.labelling.photos import copy_names

COINS, BLANK = picture("coins"), Image.new("RGB", (64, 48), "white")
LABEL = 'no: <"pièce"> & co'
FORMATS = [part for name in ("coco", "yolo", "cvat", "label-studio", "csv") for part in ("--format", name)]


def write(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data if isinstance(data, bytes) else saved(data))


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def listed(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def counts():
    return {row["file"]: int(row["count of coin"]) for row in rows("out/counts.csv")}


@pytest.fixture
def label(lookalike, coin_set, server):
    """Labels `photos` into `out`. Gives its log, and how many images the server was sent."""

    def run(*flags, code=0, prompt_set=coin_set):
        before = server.metric("lookalike_requests_total", operation="detect")
        log = lookalike("label", "photos", "--prompt-set", prompt_set, "--output", "out", *flags, code=code).log
        return log, server.metric("lookalike_requests_total", operation="detect") - before

    return run


def read_by_supervision(dataset):
    return {
        Path(path).name: [(dataset.classes[id], box) for id, box in zip(found.class_id, found.xyxy, strict=True)]
        for path, found in dataset.annotations.items()
    }


def read_by_pycocotools():
    coco = COCO("out/annotations.json")
    return {
        image["file_name"]: [
            (coco.cats[each["category_id"]]["name"], np.reshape(each["bbox"], (2, 2)).cumsum(0).ravel())
            for each in coco.imgToAnns[id]
        ]
        for id, image in coco.imgs.items()
    }


def read_cvat():
    images = ElementTree.parse("out/annotations.xml").findall("image")
    assert [image.get("name") for image in images] == (listed("out/images")), "CVAT's order of frames"
    return {
        image.get("name"): [
            (box.get("label"), [float(box.get(key)) for key in ("xtl", "ytl", "xbr", "ybr")]) for box in image
        ]
        for image in images
    }


def read_label_studio():
    found = {}
    for task in json.loads(Path("out/label-studio.json").read_text()):
        path = Path("out", unquote(task["data"]["image"].removeprefix("/data/local-files/?d=")))
        values = [each["value"] for each in task["predictions"][0]["result"]]
        percent = [np.cumsum([[each["x"], each["y"]], [each["width"], each["height"]]], 0) for each in values]
        boxes = [(box * Image.open(path).size / 100).ravel() for box in percent]
        found[path.name] = [(each["rectanglelabels"][0], box) for each, box in zip(values, boxes, strict=True)]
    return found


def test_every_box_of_a_messy_folder_lands_in_place_in_every_format(label, client):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    pillow_heif.from_pillow(COINS.convert("RGB")).save("phone.heic", quality=95, enc_params={"preset": "ultrafast"})
    alpha = Image.new("L", COINS.size, 255)
    alpha.paste(0, (0, 296, 8, 303))
    good = {
        "a.png": saved(COINS),
        "a.JPG": saved(COINS.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95),
        "site 2/a.png": saved(Image.merge("LA", [COINS, alpha])),
        "site 2/deep/été #1 & 50%.heic": Path("phone.heic").read_bytes(),
        "scan.v2.tif": saved(Image.fromarray(np.asarray(COINS, np.uint16) * 16), "TIFF"),
        "=really a png.jpg": saved(COINS),
    }
    bad = {"cut.jpg": good["a.JPG"][:9000], "site 2/empty.png": b""}
    others = {"blank.png": BLANK, "._a.png": b"x", "notes.txt": b"x"}
    write({f"photos/{name}": data for name, data in (good | bad | others).items()})
    Path("photos/site 2/loop").symlink_to("..")
    Path("photos/gone.png").symlink_to("nowhere.png")
    client.put_prompt_set("messy", [{"image": COINS, "examples": [COIN | {"label": LABEL}]}])
    log, _ = label(*FORMATS, prompt_set="messy", code=3)
    client.delete_prompt_set("messy")

    table = {row["file"].lstrip("'"): row for row in rows("out/counts.csv")}
    assert {name for name, row in table.items() if row["error"]} == {*bad, "gone.png"} and "1 .txt" in log
    assert "truncated or damaged" in table["cut.jpg"]["error"] and table["cut.jpg"][f"count of {LABEL}"] == ""
    names = [table[source]["image"].lstrip("'") for source in good]
    assert len({Path(name).stem.lower() for name in names}) == len(good)
    for name in names:  # as a tool that knows no EXIF, alpha or 16 bits shows it
        shown = Image.open(f"out/images/{name}")
        assert shown.mode in ("L", "RGB") and ExifTags.Base.Orientation not in shown.getexif()
        assert np.abs(np.asarray(shown.convert("L"), int) - COINS).mean() < 3

    in_csv = {table[row["file"].lstrip("'")]["image"].lstrip("'"): [] for row in rows("out/detections.csv")}
    for row in (row for row in rows("out/detections.csv") if row["label"]):
        box = [float(row[key]) for key in ("x1", "y1", "x2", "y2")]
        in_csv[table[row["file"].lstrip("'")]["image"].lstrip("'")].append((row["label"], box))
    for found in (
        read_by_pycocotools(),
        read_by_supervision(supervision.DetectionDataset.from_coco("out/images", "out/annotations.json")),
        read_by_supervision(supervision.DetectionDataset.from_yolo("out/images", "out/labels", "out/data.yaml")),
        read_cvat(),
        read_label_studio(),
    ):
        assert found.keys() == in_csv.keys() == {*names, "blank.png"} and found["blank.png"] == []
        for name in names:
            labels, boxes = zip(*found[name], strict=True)
            assert set(labels) == {LABEL} and are_the_coins(boxes)
            assert np.allclose(boxes, [box for _, box in in_csv[name]], atol=0.02)
    assert ElementTree.parse("out/label-studio.xml").find(".//Label").get("value") == LABEL
    assert json.loads(Path("out/cvat-labels.json").read_text())[0]["name"] == LABEL


def test_copies_have_stems_of_their_own_that_any_file_system_takes():
    sources = ["a/b.jpg", "a__b.jpg", "A/B.png", "e\u0301.jpg", "é.jpg", "x\n\udcff.jpg", "é" * 120 + "/z.jpg", " .jpg"]
    names = copy_names([*sources, "plain.jpg"])
    assert len({Path(name).stem.casefold() for name in names.values()}) == len(names)
    assert all(len(name.encode()) < 250 and name.isprintable() and name[0] != "." for name in names.values())
    assert names["plain.jpg"] == "plain.jpg"


def test_resuming_repeats_only_what_changed(label, client, monkeypatch):
    def make_set(box):
        client.put_prompt_set("resumed", [{"image": COINS, "examples": [COIN | {"box": box}]}])

    write({"photos/a.png": COINS, "photos/b.png": BLANK})
    make_set(COIN["box"])
    assert label(prompt_set="resumed")[1] == 2 and counts() == {"a.png": MOST_COINS, "b.png": 0}
    assert label("--format", "yolo", prompt_set="resumed")[1] == 0

    write({"photos/b.png": ImageOps.mirror(COINS)})
    Path("photos/a.png").unlink()
    assert label(prompt_set="resumed")[1] == 1 and counts() == {"b.png": MOST_COINS}
    assert listed("out/images") == ["b.png"] and Image.open("out/images/b.png").size == COINS.size
    assert listed("out/labels") == ["b.txt"] and len(Path("out/labels/b.txt").read_text().splitlines()) == MOST_COINS
    assert next(Path("out/set-aside").glob("*/images/a.png")).read_bytes() == saved(COINS), "it may be the last copy"

    client.delete_prompt_set("resumed")
    make_set([315, 156, 380, 218])  # and it is version 1 again
    assert label(prompt_set="resumed")[1] == 1
    model = client.get_model().model_copy(update={"fingerprint": "another"})

    async def another_model(_):
        return model

    monkeypatch.setattr(AsyncClient, "get_model", another_model)
    assert label(prompt_set="resumed")[1] == 1
    assert label("--threshold", "1", prompt_set="resumed")[1] == 1 and counts() == {"b.png": 0}

    detect = AsyncClient.detect
    monkeypatch.setattr(AsyncClient, "detect", lambda *args, **fields: make_set(COIN["box"]) or detect(*args, **fields))
    assert "changed during the run" in label(prompt_set="resumed", code=1)[0] and counts() == {"b.png": 0}
    client.delete_prompt_set("resumed")


def test_a_killed_run_goes_on_where_it_was(label, coin_set):
    write({f"photos/{index}.png": COINS.point(lambda value, index=index: value + index) for index in range(3)})
    command = [sys.executable, "-m", "lookalike", "label", "photos", "--prompt-set", coin_set, "--output", "out"]
    with subprocess.Popen([*command, "--concurrency", "1"]) as process:
        wait_until(Path("out/images/0.png").exists)
        process.kill()
    done = len(listed("out/images"))
    assert not Path("out/annotations.json").exists()
    assert f"({done} done before)" in (log := label()[0]) or f"({done + 1} done before)" in log
    assert [len(boxes) for boxes in read_by_pycocotools().values()] == [MOST_COINS] * 3


STOP_AT_A_STEP = """
import os, sys
from lookalike.cli.main import main
number, event, part = sys.argv[1:4]
def stop(name, arguments):
    if name == event and part in str(arguments[:2]).replace(os.sep, "/"):
        sys.stderr.write("stopping")
        os.kill(os.getpid(), int(number))
sys.addaudithook(stop)
main(sys.argv[4:])
"""


@pytest.mark.parametrize(
    ("number", "event", "part"),
    [
        (signal.SIGTERM, "open", "staged/6"),
        (signal.SIGTERM, "os.rename", "out/images/c.png"),
        (signal.SIGKILL, "os.remove", "labels/b.txt"),
        (signal.SIGKILL, "os.rename", "labels/a.txt"),
    ],
)
def test_an_interrupted_run_never_mixes_two_numberings(label, coin_set, number, event, part):
    def classes_by_file():
        names = Path("out/classes.txt").read_text().split() if Path("out/classes.txt").exists() else None
        ids = [{line[0] for line in file.read_text().splitlines()} for file in Path("out/labels").iterdir()]
        assert len(set().union(*ids)) <= 1
        return names and [names[int(id)] for each in ids for id in each]

    write({"photos/a.png": COINS, "photos/b.png": COINS})
    label("--format", "yolo")
    write({"photos/c.png": COINS})
    command = ["label", "photos", "--prompt-set", coin_set, "--output", "out", "--class", "airplane"]
    script = [sys.executable, "-c", STOP_AT_A_STEP, str(int(number)), event, part]
    assert b"stopping" in subprocess.run([*script, *command], capture_output=True).stderr
    if number == signal.SIGTERM:
        assert classes_by_file() == ["coin"] * 2 and listed("out/.lookalike") == ["record.sqlite3"]
    else:
        assert classes_by_file() is None and not Path("out/data.yaml").exists()
    label("--class", "airplane")
    assert classes_by_file() == ["coin"] * 3 and listed("out/.lookalike") == ["record.sqlite3"]
    assert Path("out/classes.txt").read_text() == "airplane\ncoin\n"


def test_yolos_train_and_val_share_no_image(label):
    write({f"photos/{index}.png": COINS for index in range(10)})
    label("--format", "yolo", "--concurrency", 1)
    description = yaml.safe_load(Path("out/data.yaml").read_text())
    train, val = (Path("out", description[name]).read_text().split() for name in ("train", "val"))
    assert len(val) == 2 and sorted(train + val) == [f"./images/{name}" for name in listed("out/images")]
    assert [f"./images/{each.path.name}" for each in read_labels(Path("out/data.yaml"), "test").images] == val


def test_labels_that_xml_or_a_line_cannot_hold_stay_in_step(label, client):
    write({"photos/a.png": COINS})
    client.put_prompt_set("odd", [{"image": COINS, "examples": [COIN | {"label": "a\uffff\u2028b"}]}])
    label(*FORMATS, prompt_set="odd")
    client.delete_prompt_set("odd")
    assert {name for found in (read_cvat(), read_label_studio()) for name, _ in found["a.png"]} == {"aU+FFFF\u2028b"}
    assert ElementTree.parse("out/label-studio.xml").find(".//Label").get("value") == "aU+FFFF\u2028b"
    assert json.loads(Path("out/cvat-labels.json").read_text())[0]["name"] == "aU+FFFF\u2028b"
    assert Path("out/classes.txt").read_text("utf-8").splitlines() == ["a\uffff b"]


def test_a_trial_on_a_sample_is_drawn_and_counts_towards_the_whole_run(label):
    write({"photos/a.png": COINS, "photos/b.png": BLANK})
    assert label("--sample", 1, "--draw")[1] == 1 and listed("out/drawn") == ["a.jpg"]
    assert np.ptp(Image.open("out/drawn/a.jpg"), axis=2).max() > 100, "the photo is grey, and its boxes are not"
    assert label()[1] == 1 and counts() == {"a.png": MOST_COINS, "b.png": 0}


def test_any_name_labels_a_folder(lookalike):
    write({"photos/a.png": COINS, "photos/b.png": BLANK})
    lookalike("label", "photos", "--class", "coin", "--output", "out")
    assert counts() == {"a.png": MOST_COINS, "b.png": 0}


def test_people_are_labelled_by_what_they_do(lookalike):
    write({"photos/a.png": saved(picture("astronaut"))})
    asked = ["--absent", "ride=horse", "--query", "ride=horse", "--query", "kick"]
    log = lookalike("label", "photos", *asked, "--output", "out", "--draw", "--format", "coco", "--format", "ppdm").log
    assert "ppdm has no place for the answers to --absent" in log
    coco = json.loads(Path("out/annotations.json").read_text())
    names = {each["id"]: each["name"] for each in coco["categories"]}
    assert set(names.values()) == {"kick", "ride horse", "not ride horse"}
    assert [names[each["category_id"]] for each in coco["annotations"]] == ["not ride horse"]


def test_nobodys_work_is_overwritten_unasked(label):
    write({"photos/a.png": COINS, "out/labels/a.txt": b"mine"})
    log, sent = label("--format", "yolo", code=1)
    assert "--overwrite" in log and sent == 0 and Path("out/labels/a.txt").read_text() == "mine"
    label("--format", "yolo", "--overwrite")
    write({"out/labels/a.txt": b"corrected"})
    assert "edited since" in label(code=1)[0] and Path("out/labels/a.txt").read_text() == "corrected"

    write({"photos/b.png": BLANK, "out/images/b.png": b"mine"})
    assert "never overwritten" in label("--overwrite", code=1)[0] and Path("out/images/b.png").read_bytes() == b"mine"
    other_run = OutputFolder(Path("out"), overwrite=False)
    assert "another run" in label(code=1)[0]
    other_run.close()


def test_labels_beside_the_users_own_images(lookalike, coin_set):
    write({f"data/images/{name}": COINS for name in ("x/a.png", "y/a.png", "b.png", "b.jpg")})
    command = ["label", "data/images", "--prompt-set", coin_set, "--output", "data", "--format", "yolo"]
    assert "among the images" in lookalike(*command, code=1).log
    assert "the same stem" in lookalike(*command, "--no-images", code=3).log
    assert sorted(path.as_posix() for path in Path().rglob("labels/**/*.txt")) == [
        "data/labels/x/a.txt",
        "data/labels/y/a.txt",
    ]


def test_output_inside_the_folder_is_not_labelled_again(lookalike, coin_set):
    write({"photos/a.png": COINS})
    for _ in range(2):
        lookalike("label", "photos", "--prompt-set", coin_set, "--output", "photos/out")
    assert listed("photos/out/images") == ["a.png"]
    shutil.rmtree("photos")
    write({"photos/bad.png": b"x"})
    assert "none of the files" in lookalike("label", "photos", "--prompt-set", coin_set, "--output", "o", code=1).log
