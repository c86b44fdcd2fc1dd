import json
import subprocess
import sys

import numpy as np
import pytest
import yaml
from PIL import Image

from lookalike.datasets.sources import read_labels
from lookalike.training.sources.building import build
from lookalike.training.sources.manifest import MANIFEST, Source, read_manifest

CREDIT = {"role": "train", "repository": "owner/set", "makers": "the test", "licence": "CC0"}
SQUARE = "0 0.375 0.5 0.25 0.5\n"
VOC = """<annotation><size><width>1280</width><height>640</height></size><object><name>square</name>
<bndbox><xmin>320</xmin><ymin>160</ymin><xmax>640</xmax><ymax>480</ymax></bndbox></object></annotation>"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """A folder that holds the repository owner/set, whose newest commit has deleted everything."""
    root = tmp_path_factory.mktemp("host") / "owner" / "set"

    def photo(split, name, labels, size=(1280, 640)):
        for kind in ("images", "labels"):
            (root / split / kind).mkdir(parents=True, exist_ok=True)
        pixels = Image.new("RGB", size)
        pixels.paste("white", (size[0] // 4, size[1] // 4, size[0] // 2, size[1] * 3 // 4))
        pixels.save(root / split / "images" / f"{name}.jpg")
        (root / split / "labels" / f"{name}.txt").write_text(labels)

    def git(*arguments):
        command = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    photo("valid", "a.rf.1", SQUARE)
    photo("train", "a.rf.2", SQUARE * 2)
    photo("train", "b", SQUARE + "1 0.5 0.5 1 1\n2 0.375 0.5 0.25 0.5\n", (320, 160))
    photo("train", "empty", "")
    photo("train", "crowded", SQUARE * 301)
    photo("train", "broken", "0 0.5")
    photo("tiny", "b", "0 0.5 0.5 0.005 0.01")
    for count in range(1, 9):
        photo("many", str(count), SQUARE * count, (64, 32))
    (root / "data.yaml").write_text("names: [square, frame, block]")
    (root / "valid" / "labels" / "a.rf.1.xml").write_text(VOC)
    coco = {
        "images": [{"id": 1, "file_name": "a.rf.1.jpg", "width": 1280, "height": 640}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [320, 160, 320, 320]}],
        "categories": [{"id": 1, "name": "square"}],
    }
    (root / "valid" / "coco.json").write_text(json.dumps(coco))
    git("init")
    git("add", ".")
    git("commit", "-m", "Add")
    commit = git("rev-parse", "HEAD")
    git("rm", "-r", ".")
    git("commit", "-m", "Delete")
    return root.parent.parent, CREDIT | {"commit": commit, "format": "yolo", "names": "data.yaml", "most_images": 9}


def built(host, folder, **recipe):
    build(Source(**host[1] | recipe), folder, None, host[0].as_uri())
    return read_labels(folder).images


@pytest.mark.parametrize(("format", "path"), [("yolo", "valid"), ("voc", "valid"), ("coco", "valid/coco.json")])
def test_boxes_stay_on_their_objects(host, tmp_path, format, path):
    (image,) = built(host, tmp_path / "set", format=format, paths=[path])
    assert (image.path.suffix, image.width, image.labels) == (".webp", 640, ("square",))
    assert image.boxes_M4.tolist() == [[160, 80, 320, 240]]
    np.testing.assert_allclose(image.pixels().convert("L").point(lambda v: v > 127).getbbox(), image.boxes_M4[0])


def test_the_sample_has_one_variant_of_each_usable_photo(host, tmp_path, caplog):
    images = built(host, tmp_path / "set", paths=["valid", "train"], drop=["frame"], merge={"block": "square"})
    assert [(image.width, image.labels) for image in images] == [(640, ("square",)), (320, ("square", "square"))]
    assert "train/images/broken.jpg" in caplog.text


def test_labels_come_from_the_named_folder_of_another_repository(host, tmp_path):
    subprocess.run(["git", "clone", host[0] / "owner/set", host[0] / "owner/labels"], check=True, capture_output=True)
    labels = {"repository": "owner/labels", "commit": host[1]["commit"], "paths": ["train", "many"]}
    (image,) = built(host, tmp_path / "set", paths=["tiny", "many"], labels=labels, without=list("12345678"), side=100)
    assert (image.width, image.labels) == (100, ("square", "frame", "block"))


def test_small_objects_keep_more_pixels(host, tmp_path):
    assert built(host, tmp_path / "set", paths=["tiny"])[0].width == 1024


def test_the_seed_decides_the_sample(host, tmp_path):
    first, again, other = (
        [len(image.labels) for image in built(host, tmp_path / name, paths=["many"], most_images=4, seed=seed)]
        for name, seed in (("first", 0), ("again", 0), ("other", 1))
    )
    assert len(first) == 4
    assert first == again != other


def test_a_failed_set_leaves_nothing_and_a_second_run_builds_only_it(host, tmp_path):
    def run(path):
        sets = {"one": host[1] | {"paths": [path]}, "two": host[1] | {"paths": ["valid"]}}
        (tmp_path / "sets.yaml").write_text(yaml.safe_dump({"sets": sets}))
        options = ["--manifest", tmp_path / "sets.yaml", "--clones", host[0], "--host", tmp_path / "nowhere"]
        command = [sys.executable, "-m", "lookalike.training.sources", tmp_path / "data", *options]
        return subprocess.run(command, capture_output=True, text=True)

    failed = run("absent")
    assert failed.returncode == 1
    assert "one: absent has no labelled images" in failed.stderr
    assert [each.name for each in (tmp_path / "data").iterdir()] == ["two"]
    resumed = run("train")
    assert (resumed.returncode, resumed.stdout) == (0, "Built one\n")


def test_the_manifest_has_open_licences_and_no_repository_in_both_roles():
    sets = read_manifest(MANIFEST).sets.values()
    assert {each.licence for each in sets} <= {"CC BY 4.0", "CC0", "Public Domain", "MIT", "Apache-2.0", "BSD-3-Clause"}
    train, held_out = ({each.repository for each in sets if each.role == role} for role in ("train", "held-out"))
    assert train and held_out and not train & held_out
