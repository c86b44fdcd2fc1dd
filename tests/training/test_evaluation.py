"""Average precision and IISR on worked cases, and the command that reports them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from lookalike.cli.evaluation import Eval
from lookalike.datasets.labels import LabelledSet, labelled_image
from lookalike.training.evaluation.average_precision import DETECTION, average_precision, best_of_each
from lookalike.training.evaluation.similarity import iisr
from lookalike.training.evaluation.splits import read_splits
from lookalike.training.trainer import train

BOX, ELSEWHERE = (10, 10, 110, 60), (200, 100, 300, 150)
CAT, EMPTY = labelled_image(Path("a"), 400, 200, [("cat", BOX)]), labelled_image(Path("b"), 400, 200, [])


def score(images, detections, **frequencies):
    truth = LabelledSet(Path(), images, ["cat", "dog"], frequencies=frequencies)
    return average_precision(truth, np.array(detections, DETECTION))


def test_coco_ap_averages_over_ten_overlaps():
    assert score([CAT], [(0, 0, 0.9, (10, 10, 82, 60))]) == approx({"AP": 50, "AP50": 100, "AP75": 0})  # IoU 0.72


def test_a_false_detection_counts_unless_it_is_in_a_crowd():
    detections = [(0, 0, 0.9, ELSEWHERE), (0, 0, 0.8, BOX)]
    assert score([CAT], detections)["AP"] == approx(50)
    assert score([replace(CAT, crowds=(("cat", (150, 0, 400, 200)),))], detections)["AP"] == approx(100)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (EMPTY, 100),
        (replace(EMPTY, absent=frozenset(["cat"])), 50),
        (CAT, 100 * 2 / 3),
        (replace(CAT, partly_labelled=frozenset(["cat"])), 100),
    ],
)
def test_lvis_counts_a_false_detection_only_where_the_class_was_fully_checked(other, expected):
    detections = [(1, 0, 0.9, ELSEWHERE), (0, 0, 0.8, BOX)] + [(1, 0, 0.7, BOX)] * len(other.labels)
    scores = score([CAT, other], detections, cat="r", dog="f")
    assert (scores["AP"], scores["APr"]) == approx((expected, expected))
    assert "APf" not in scores


def test_fixed_ap_caps_classes_and_not_images():
    detections = [(0, 0, 0.9, ELSEWHERE)] * 399 + [(0, 0, 0.1, BOX)]
    assert score([CAT], detections)["AP"] == 0
    assert score([CAT], detections, cat="r", dog="f")["AP"] == approx(100 / 400)
    mixed = np.array([(0, label, value, BOX) for label, value in [(1, 1), (0, 2), (1, 5), (1, 4), (0, 3)]], DETECTION)
    assert best_of_each("label", mixed, 2)[["label", "score"]].tolist() == [(0, 3), (0, 2), (1, 5), (1, 4)]


def test_iisr():
    first, second = np.array([[4.0, 3.0], [4.0, -3.0]]), np.array([[1.0, 1.0], [2.0, 2.0]])
    assert iisr([first, second, first[:1]]) == approx((7 / 25 + 1) / 2 / 0.5**0.5)
    assert iisr([first]) is None
    assert iisr([first, -second]) is None


def test_examples_never_come_from_the_images_being_scored(fruit):
    support, test = read_splits(fruit, None, None, None, holdout=0.25)
    assert (len(test.images), len(support.without(test).images)) == (4, 12)
    with pytest.raises(ValueError, match="--support"):
        read_splits(fruit, None, None, None, None)


def test_the_command_reports_both_protocols_and_draws_the_prompts(tiny_config, fruit, tmp_path, capsys):
    config = tiny_config("small", steps=1)
    train(config, tmp_path / "run")
    command = Eval(
        protocol="paper",
        data=fruit,
        holdout=0.25,
        model=tmp_path / "run",
        backbone_dir=config.backbone_dir,
        output=tmp_path / "scores",
    )
    command.cli_cmd()

    scores, printed = json.loads((tmp_path / "scores/scores.json").read_text()), capsys.readouterr().out
    for protocol in ("Visual-G, 1-shot", "Visual-G, 16-shot", "Visual-I"):
        assert f"{protocol:20}{scores[protocol]['AP']:7.1f}" in printed
    assert scores["IISR"].keys() == {"semantic", "appearance"}
    for name in ("tsne-semantic", "tsne-appearance", "similarity-semantic", "similarity-appearance"):
        assert np.asarray(Image.open(tmp_path / f"scores/{name}.png")).std() > 5
    with pytest.raises(FileExistsError):
        command.cli_cmd()
