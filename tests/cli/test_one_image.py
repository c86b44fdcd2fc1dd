import csv
import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from harness import COIN, picture
from most_coins import MOST_COINS, are_the_coins
from PIL import ExifTags, Image

BOX = "131,28,179,74"


@pytest.fixture(autouse=True)
def photo(tmp_path):
    picture("coins").save(tmp_path / "my coins, 1.png")
    return "my coins, 1.png"


def test_help_and_version_load_nothing_heavy(lookalike):
    assert lookalike("--version").out == f"lookalike {version('lookalike')}\n"
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "lookalike"], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "lookalike.cli.main" in loaded and not loaded & {
        "numpy",
        "PIL",
        "grpc",
        "httpx2",
        "av",
        "onnxruntime",
        "torch",
    }
    assert "Label every image and video in a folder" in done.stdout
    usage = lookalike("label", "--help").out
    assert "--class TEXT" in usage and "(default: 4)" in " ".join(usage.split()) and "None" not in usage


def test_labels_stay_as_they_were_typed(lookalike, photo):
    label = '=1+1, "pièce" [x]'
    reply = json.loads(lookalike("detect", photo, "--box", f"{label}={BOX}").out)
    assert reply["counts"] == {label: MOST_COINS} and are_the_coins(reply["detections"])
    rows = list(
        csv.DictReader(lookalike("detect", photo, "--box", f"{label}={BOX}", "--format", "csv").out.splitlines())
    )
    assert {row["label"] for row in rows} == {f"'{label}"}, "and a spreadsheet does not run them"
    assert [[float(row[key]) for key in ("x1", "y1", "x2", "y2")] for row in rows] == [
        each["box"] for each in reply["detections"]
    ]


def test_every_kind_of_prompt_reaches_the_service(lookalike, photo, server):
    Path("classes.txt").write_bytes("\ufeff\r\n cafe\u0301 \r\n".encode())
    flags = ["--box", BOX, "--not-box", "0,280,20,303", "--click", "45,54", "--not-click", "347,186"]
    flags += ["--class-list", "classes.txt", "--class", "dog", "--region", "0,0,384,160", "--threshold", "0.2"]
    assert json.loads(lookalike("detect", photo, *flags).out) == server.detect(
        picture("coins"),
        examples=[{"box": COIN["box"]}, {"box": [0, 280, 20, 303], "negative": True}],
        clicks=[{"point": [45, 54]}, {"point": [347, 186], "negative": True}],
        classes=["dog", "café"],
        region=[0, 0, 384, 160],
        threshold=0.2,
    )


def test_a_drawing_is_upright_and_replaces_only_a_drawing(lookalike, photo):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture("coins").transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif)
    for _ in range(2):
        reply = json.loads(lookalike("detect", "turned.png", "--box", BOX, "--draw", "drawn/coins.png").out)
    drawn = np.asarray(Image.open("drawn/coins.png"))
    assert drawn.shape == (303, 384, 3) and are_the_coins(reply["detections"])
    for _, y1, x2, y2 in (each["box"] for each in reply["detections"]):
        assert np.ptp(drawn[int((y1 + y2) / 2), min(int(x2), 383)]) > 100, "the photo is grey, and its boxes are not"

    before = Path(photo).read_bytes()
    assert "not an earlier drawing" in lookalike("detect", "turned.png", "--box", BOX, "--draw", photo, code=1).log
    assert Path(photo).read_bytes() == before


def test_interactions(lookalike):
    picture("astronaut").save("astronaut.jpg")
    boxes = ["--person-box", "20,15,365,511", "--object-box", "275,345,505,511", "--threshold", "0"]
    out = lookalike("interactions", "astronaut.jpg", "--query", "hold=cup", *boxes, "--draw", "drawn.jpg").out
    (found,) = json.loads(out)["interactions"]
    assert (found["verb"], found["object"], found["object_box"]) == ("hold", "cup", [275, 345, 505, 511])
    red, green, _ = Image.open("drawn.jpg").getpixel((275, 480))
    assert green > red + 60


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        ([], "give --box, --click, --class or --prompt-set"),
        (["--box", "1,2,3"], "--box: expected X1,Y1,X2,Y2, not '1,2,3'"),
        (["--box", "131,28,48,46"], "not [x, y, w, h]"),
        (["--class-list", "gone.txt"], "lookalike: gone.txt: No such file"),
        (["--prompt-set", "cions"], "no prompt set named 'cions'"),
        (["--box", BOX, "--draw", "out.pdf"], "must end in .jpg"),
        (["--box", BOX, "--model", "mine"], "has its own settings"),
    ],
)
def test_a_mistake_gets_one_line(lookalike, photo, flags, text):
    outcome = lookalike("detect", photo, *flags, code=1)
    assert text in outcome.log and not outcome.out


def test_a_wrong_option_or_port_is_explained(lookalike, server):
    assert "--bax 1. See lookalike detect --help" in lookalike("detect", "a.png", "--bax", "1", code=2).log
    assert "grpc://" in lookalike("prompts", "list", "--server", f"http://{server.grpc_address}", code=1).log


def test_masks_are_printed_and_drawn(lookalike, photo, tmp_path):
    reply = json.loads(lookalike("detect", photo, "--box", BOX, "--masks", "--draw", "drawn.png").out)
    assert all(900 < each["area"] < 3500 and each["polygons"] for each in reply["detections"])
    assert np.ptp(Image.open(tmp_path / "drawn.png").getpixel((213, 194))) > 15, "a grey coin is tinted"


def test_the_csv_measures_masks(lookalike, photo, masks):
    out = lookalike("detect", photo, "--box", BOX, "--masks", "--max-detections", 1, "--format", "csv").out
    (row,) = csv.DictReader(out.splitlines())
    assert float(row["area"]) == pytest.approx(np.pi / 4 * float(row["length"]) * float(row["object_width"]), rel=0.2)
