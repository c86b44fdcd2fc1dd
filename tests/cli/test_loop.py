"""Labels that come back from a review, and what else `label` takes besides photos."""

import csv
import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import supervision
from harness import COIN, FROM_SOURCE, picture
from most_coins import MOST_COINS, are_the_coins
from PIL import ExifTags, Image, ImageOps
from pycocotools.coco import COCO
from videos import BLANK, COINS, record

from lookalike.datasets.sources import read_labels
from lookalike.training.interactions.labels import read_interactions


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.fixture
def labelled(lookalike, client):
    """A set of its own, and two photos that it labelled into `out`."""
    Path("photos").mkdir()
    ImageOps.mirror(picture("coins")).save("photos/a b.png")
    BLANK.save("photos/blank.png")
    client.put_prompt_set("reviewed", [{"image": picture("coins"), "examples": [COIN]}])
    formats = "--format", "cvat", "--format", "label-studio"
    yield lambda: lookalike("label", "photos", "--prompt-set", "reviewed", "--output", "out", *formats)
    client.delete_prompt_set("reviewed")


def test_a_review_in_label_studio_updates_the_set_and_can_be_revised(labelled, lookalike, client):
    labelled()
    ours = [read_labels(Path("out", name)).images for name in ("label-studio.json", "annotations.xml")]
    assert [sum(len(image.labels) for image in each) for each in ours] == [MOST_COINS] * 2
    assert "pass --all" in lookalike("prompts", "review", "reviewed", "out/label-studio.json", code=1).log
    tasks = json.loads(Path("out/label-studio.json").read_text())
    assert [Path(task["data"]["image"]).name.replace("%20", " ") for task in tasks] == [
        row["image"] for row in rows("out/review.csv")
    ]

    def review(deleted):
        regions = next(filter(None, (task["predictions"][0]["result"] for task in tasks)))
        export = [task | {"annotations": [{"result": task["predictions"][0]["result"][deleted:]}]} for task in tasks]
        Path("export.json").write_text(json.dumps(export))
        lookalike("prompts", "review", "reviewed", "export.json", "--images", "out/images")
        stored = client.get_prompt_set("reviewed")
        assert [each.negative for each in stored.examples].count(True) == deleted
        assert len(stored.examples) == len(regions) + 1 and len(stored.complete_images) == 2
        return stored.version, len(regions) - deleted

    assert review(1) == review(1), "the same export changes nothing"
    _, kept = review(2)
    labelled()
    assert [int(row["count of coin"]) for row in rows("out/counts.csv")] == [kept, 0]
    assert rows("out/review.csv") == []
    picture("coins").save("photos/new.png")
    assert "2 done before" in labelled().log and [row["file"] for row in rows("out/review.csv")] == ["new.png"]
    assert json.loads(Path("out/label-studio.json").read_text())[0]["data"]["image"].endswith("new.png")


def test_a_review_comes_back_for_a_photo_whose_copy_is_another_file(labelled, lookalike):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open("photos/a b.png").transpose(Image.Transpose.ROTATE_90).save("photos/a b.png", exif=exif)
    labelled()
    tree = ElementTree.parse("out/annotations.xml")
    image = tree.find("image")
    image.remove(image[0])
    image[0].set("source", "semi-auto")
    tree.write("export.xml")
    lookalike("prompts", "review", "reviewed", "export.xml", "--images", "out/images")
    lookalike("label", "photos/a b.png", "--prompt-set", "reviewed", "--output", "again", "--format", "csv")
    found = rows("again/detections.csv")
    assert rows("again/review.csv") == []
    assert {row["score"] for row in found} == {"1.0"}
    assert sorted(float(row["x1"]) for row in found) == pytest.approx(sorted(float(x.get("xtl")) for x in image))


def test_only_the_images_that_were_touched_in_cvat_are_learnt(labelled, lookalike, client):
    labelled()
    tree = ElementTree.parse("out/annotations.xml")
    ElementTree.SubElement(tree.findall("image")[1], "tag", label="reviewed")
    tree.write("out/annotations.xml")
    assert "Left out 1 images" in lookalike("prompts", "review", "reviewed", "out").log
    stored = client.get_prompt_set("reviewed")
    assert (len(stored.examples), len(stored.complete_images)) == (1, 1)
    Path("other.xml").write_text(Path("out/annotations.xml").read_text().replace("coin", "cat"))
    assert "none of them" in lookalike("prompts", "review", "reviewed", "other.xml", "--images", "out", code=1).log


def test_videos_are_labelled_frame_by_frame_and_split_whole(lookalike, coin_set):
    Path("in").mkdir()
    record("in/belt.mp4", [COINS, BLANK, BLANK, BLANK, BLANK], rate=2)
    record("in/side.MOV", [Image.new("RGB", (64, 48), "white")] * 2, rate=1, rotation=90)
    Path("in/broken.mp4").write_bytes(b"no video")
    command = "label", "--prompt-set", coin_set, "--output", "out", "--format", "yolo", "--format", "coco"
    lookalike(*command, "in", "--val-share", 0.4, code=3)

    broken, *frames = rows("out/counts.csv")
    assert "cannot be opened as a video" in broken["error"]
    assert [(row["file"], row["frame"], row["time_s"], int(row["count of coin"])) for row in frames[:3]] == [
        ("belt.mp4", "0", "0.0", MOST_COINS),
        ("belt.mp4", "2", "1.0", 0),
        ("belt.mp4", "4", "2.0", 0),
    ]
    side = [row["image"] for row in frames[3:]]
    assert Image.open(f"out/images/{side[0]}").size == (48, 64), "upright"
    assert [each["file_name"] for each in COCO("out/val.json").imgs.values()] == side
    assert Path("out/val.txt").read_text().split() == [f"./images/{name}" for name in side]
    assert len(read_labels(Path("out/train.json")).images) == 3

    assert "(2 done before)" in lookalike(*command, "in/belt.mp4", "--sample", 2).log
    assert [row["frame"] for row in rows("out/counts.csv")] == ["0", "2"] and not Path("out/val.json").exists()
    assert "holds no images" in lookalike(*command, "in", "--no-videos", code=1).log


def test_interactions_are_written_with_their_objects(lookalike):
    Path("photos").mkdir()
    picture("astronaut").save("photos/a.png")
    command = "label", "photos", "--output", "out", "--format", "csv", "--format", "ppdm", "--threshold", 0
    lookalike(*command, "--interactions", "--max-detections", 5)
    table, [image] = rows("out/interactions.csv"), read_interactions(Path("out/interactions.json")).images
    assert len(table) == 5 and image.classes == tuple((row["verb"], row["object"]) for row in table)
    boxes = [float(value) / 512 for row in table for name, value in row.items() if name[-1] in "12"]
    assert image.boxes_M24.ravel().tolist() == pytest.approx(boxes, abs=1e-4)
    assert {row["label"] for row in rows("out/detections.csv")} == {" ".join(each) for each in image.classes}

    lookalike(*command, "--absent", "ride=horse")
    assert {(row["verb"], row["absent"], row["object_x1"]) for row in rows("out/interactions.csv")} == {
        ("ride", "true", "")
    }


def test_outlines_agree_in_every_format_and_are_measured(lookalike, coin_set):
    Path("photos").mkdir()
    picture("coins").save("photos/a.png")
    command = "label", "photos", "--prompt-set", coin_set, "--output", "out"
    formats = [part for name in ("coco", "yolo-seg", "cvat", "label-studio", "csv") for part in ("--format", name)]
    lookalike(*command, *formats, "--scale", 0.5)

    coco, table = COCO("out/annotations.json"), rows("out/detections.csv")
    masks = np.array([coco.annToMask(each) for each in coco.anns.values()], bool)
    area, length, width = (np.array([float(row[x]) for row in table]) for x in ("area", "length", "object_width"))
    assert 4 * area == pytest.approx(masks.sum((1, 2)), rel=0.1) and all(length >= width)
    assert np.median(area / (length * width)) == pytest.approx(np.pi / 4, abs=0.05), "coins are round"
    yolo = supervision.DetectionDataset.from_yolo("out/images", "out/labels", "out/data.yaml", force_masks=True)
    [found] = yolo.annotations.values()
    assert min((found.mask & masks).sum((1, 2)) / (found.mask | masks).sum((1, 2))) > 0.8
    assert "<polygon" in Path("out/annotations.xml").read_text()
    assert "<PolygonLabels" in Path("out/label-studio.xml").read_text()
    ours = [
        read_labels(Path("out", x)).images[0].boxes_M4 for x in ("data.yaml", "annotations.xml", "label-studio.json")
    ]
    assert are_the_coins(ours[0].tolist()) and np.allclose(ours[0], ours[1:], atol=0.01)

    assert "(1 done before)" in lookalike(*command, "--format", "yolo-obb").log
    assert "(1 done before)" in lookalike(*command).log, "and the folder keeps its kind of YOLO"
    corners = np.loadtxt("out/labels/a.txt")[:, 1:].reshape(-1, 4, 2) * [384, 303]
    sides = np.linalg.norm(corners[:, 1:3] - corners[:, :2], axis=2)
    assert np.median(abs(sides.max(1) - 2 * length)) < 0.1
    assert "of its own" in lookalike(*command, "--format", "yolo", "--format", "yolo-seg", code=1).log


def test_accented_names_survive_an_ascii_locale(lookalike, client):
    Path("pièces").mkdir()
    picture("coins").save("pièces/é.png")
    client.put_prompt_set("accented", [{"image": picture("coins"), "examples": [COIN | {"label": "écu"}]}])
    arguments = "label", "pièces", "--prompt-set", "accented", "--output", "out"
    subprocess.run([*FROM_SOURCE, *arguments], env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}, check=True)
    client.delete_prompt_set("accented")
    [image] = read_labels(Path("out")).images
    assert image.path.name == "é.png" and image.classes == ["écu"]
