"""From a YOLO folder or a prompt set to a running server, with the shipped head and the real commands."""

import subprocess
import sys

import numpy as np
import pytest
from harness import COIN_CENTRES, picture, running_server

from lookalike import Client
from lookalike.cli.main import main
from lookalike.datasets.sources import read_labels
from lookalike.labelling.labels_from_set import write_labels
from lookalike.models.checkpoint import COMPANION_FILES
from lookalike.training.evaluation.served import examples_on, scratch_set

CORE = 28
"""The side of the box taught for each coin. The shipped head boxes whole coins, which are 36 to 64 pixels wide."""


def lookalike(*arguments):
    subprocess.run([sys.executable, "-m", "lookalike", *arguments], check=True)


def cores_found(server, photo):
    x, y = COIN_CENTRES[2]
    example = {"label": "core", "box": [x - CORE / 2, y - CORE / 2, x + CORE / 2, y + CORE / 2]}
    detections = server.detect(photo, examples=[example], threshold=0, max_detections=24)["detections"]
    boxes = np.array([detection["box"] for detection in detections])
    cores = np.tile(COIN_CENTRES, 2) + np.array([-1, -1, 1, 1]) * CORE / 2
    return (np.abs(boxes[:, None] - cores).max(-1) < 4).any(0).sum()


def test_a_run_is_served_as_it_is_with_what_it_was_taught_and_with_names(tmp_path, server, cache_dir):
    photo, data, run = picture("coins"), tmp_path / "my coins", tmp_path / "run"
    data.mkdir()
    photo.save(data / "coins.png")
    width, height = photo.size
    lines = [f"0 {x / width} {y / height} {CORE / width} {CORE / height}\n" for x, y in COIN_CENTRES]
    (data / "coins.txt").write_text("".join(lines))
    (data / "classes.txt").write_text("core\n")

    quickly = ["--set", "optimiser.warmup_steps=0", "--set", "batch_size=1", "--set", "prompting.images_per_class=1"]
    quickly += ["--threads", "1"]
    lookalike("train", "--data", data, "--output", run, "--steps", "16", "--cache-dir", cache_dir, *quickly)
    with running_server(tmp_path / "server", cache_dir, "--model", run) as tuned:
        assert cores_found(tuned, photo) >= 18
        assert tuned.detect(photo, classes=["Cores"])["counts"]["Cores"] == pytest.approx(24, abs=3)
        assert tuned.detect(picture("astronaut"), classes=["person"])["counts"] == {"person": 1}
    assert cores_found(server, photo) <= 6

    main(["export", str(run / "checkpoint.safetensors"), str(tmp_path / "model")])
    assert all((tmp_path / "model" / name).read_bytes() == (run / name).read_bytes() for name in COMPANION_FILES)


def in_set(image, complete=True):
    return {"image": image.path, "examples": examples_on(image, image.classes), "complete": complete}


def test_a_prompt_set_is_trained_on_and_the_run_ends_with_before_and_after(fruit, tmp_path, cache_dir, capsys):
    places = {"data_dir": tmp_path / "data", "cache_dir": cache_dir, "threads": 1}
    with Client(settings=places) as client:
        client.put_prompt_set("fruit", [in_set(image) for image in read_labels(fruit).images[2:8]])
    options = [f"--{name.replace('_', '-')}={value}" for name, value in places.items()]
    main(["train", "--prompt-set", "fruit", "--output", str(tmp_path / "run"), "--steps", "2", *options])

    caption, titles, precision, *_ = capsys.readouterr().out.splitlines()
    assert caption.startswith("On 2 images of")
    assert titles.split() == ["Before", "After"]
    assert min(map(float, precision.removeprefix("Visual-G AP").split())) > 30
    assert not [each for each in (tmp_path / "run").iterdir() if each.is_dir() and each.name != "tensorboard"]


def test_only_complete_images_become_labels_and_negatives_are_background(rest, fruit, tmp_path):
    partial, whole, empty = read_labels(fruit).images[1:4]
    negative = {"label": whole.labels[0], "box": [0, 80, 10, 90], "negative": True}
    with scratch_set(rest, [in_set(partial, complete=False)]) as name:
        with pytest.raises(ValueError, match="has no complete image with a box"):
            write_labels(rest, name, tmp_path)
        rest.add_examples(name, [in_set(whole), {"image": empty.path, "complete": True}])
        rest.add_examples(name, [{"image": whole.path, "examples": [negative]}])
        images = read_labels(write_labels(rest, name, tmp_path)).images

    def objects(image):
        return sorted(zip(image.labels, image.boxes_M4.tolist(), strict=True))

    found = {image.path.read_bytes(): objects(image) for image in images}
    assert found == {whole.path.read_bytes(): objects(whole), empty.path.read_bytes(): []}
