"""The scores of the served pipeline: on worked cases, against pycocotools, and through the command."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from pytest import approx

from lookalike.cli.main import main
from lookalike.datasets.labels import LabelledSet, labelled_image
from lookalike.datasets.sources import read_labels
from lookalike.training.evaluation.average_precision import DETECTION, _as_coco
from lookalike.training.evaluation.matching import judge
from lookalike.training.evaluation.scores import Scores
from lookalike.training.evaluation.served import Answers, ask, examples_on, scratch_set, support_examples

A, B, C, NOWHERE = ((x, 10, x + 40, 40) for x in (0, 50, 100, 150))
PETS = labelled_image(Path("a"), 200, 100, [("cat", A), ("cat", B), ("dog", C)])
CAT, DOG = range(2)


def scores(generic=(), interactive=(), image=PETS, **thresholds):
    found = (np.array([(0, *row) for row in rows], DETECTION) for rows in (generic, interactive))
    return Scores.of(Answers(LabelledSet(Path(), [image], ["cat", "dog"]), *found, 0.3, thresholds, 1))


def test_finding_the_example_itself_earns_nothing():
    examples = [(CAT, 1, A), (DOG, 1, C)]
    alone, with_other = scores(interactive=examples), scores(interactive=[*examples, (CAT, 0.2, B)])
    assert (alone.others, with_other.others) == (0, 100)
    assert alone.count_error == with_other.count_error == approx(100 / 3)  # the other is under the threshold
    assert scores(interactive=examples, image=labelled_image(Path(), 200, 100, [("cat", A)])).others is None


def test_finding_nothing_scores_zero():
    nothing = scores()
    assert (nothing.visual_g, nothing.others, nothing.f1, nothing.count_error) == (0, 0, 0, 100)
    assert nothing.classes["cat"].best_threshold is None
    assert "cat" in nothing.as_text()


def test_f1_its_best_threshold_and_confusions():
    found = [(CAT, 0.9, A), (CAT, 0.8, A), (DOG, 0.5, B), (CAT, 0.2, B), (CAT, 0.1, NOWHERE)]
    result = scores(found)
    assert result.f1 == approx(200 * 1 / (3 + 3))
    assert result.classes["cat"].model_dump() == approx({"objects": 2, "f1": 50, "best_threshold": 0.15, "best_f1": 80})
    assert [each.model_dump() for each in result.confusions] == [{"label": "cat", "taken_for": "dog", "count": 1}]
    assert scores(found, cat=0.15).classes["cat"].f1 == approx(80)


def test_a_perfect_answer_on_a_crowd_scores_100():
    boxes = [(x, y, x + 8, y + 8) for x in range(0, 200, 10) for y in range(0, 200, 10)]
    crowd = labelled_image(Path(), 200, 200, [("cat", box) for box in boxes])
    found = [(CAT, 0.9, box) for box in boxes]
    result = scores(found, found, crowd)
    assert (result.visual_g, result.others, result.f1, result.count_error) == approx((100, 100, 100, 0))


def test_hits_and_false_boxes_are_those_of_pycocotools():
    rng = np.random.default_rng(0)

    def boxes(count):
        corners = rng.uniform(0, 30, (count, 2))
        return np.hstack([corners, corners + rng.uniform(20, 40, (count, 2))])

    images = [labelled_image(Path(), 80, 80, list(zip(["cat", "dog"] * 3, boxes(6), strict=True))) for _ in range(8)]
    truth = LabelledSet(Path(), [replace(x, crowds=(("cat", (0, 0, 40, 40)),)) for x in images], ["cat", "dog"])
    rows = [(at % 8, int(rng.integers(2)), rng.random(), box) for at, box in enumerate(boxes(160))]
    coco = COCO()
    coco.dataset = {"info": {}, **_as_coco(truth, skip_first=False)}
    coco.createIndex()
    results = np.array([[image, *box[:2], *box[2:] - box[:2], score, label] for image, label, score, box in rows])
    run = COCOeval(coco, coco.loadRes(results), "bbox")
    run.params.areaRng = run.params.areaRng[:1]
    run.evaluate()
    right = np.concatenate([each["dtMatches"][0][~each["dtIgnore"][0]] > 0 for each in run.evalImgs])

    judged = judge(truth, np.array(rows, DETECTION))
    assert 10 < right.sum() < len(right) < len(rows)
    assert (judged.right_N.sum(), len(judged.right_N)) == (right.sum(), len(right))


def test_a_copy_of_a_scored_image_gives_no_example(fruit, tmp_path):
    labelled = read_labels(fruit)
    first, second = labelled.images[:2]
    copy = replace(first, path=Path(shutil.copy(first.path, tmp_path / "copy.png")))
    examples = support_examples(replace(labelled, images=[copy, second]), replace(labelled, images=[first]))
    assert [each["image"] for each in examples] == [second.path]


def test_answers_above_the_threshold_are_what_a_default_request_returns(rest, fruit):
    labelled = read_labels(fruit)
    image = labelled.images[7]
    test = replace(labelled, images=[replace(image, width=256, height=192, boxes_M4=2 * image.boxes_M4)])
    with scratch_set(rest, support_examples(labelled, test, shots=1)) as name:
        answers = ask(rest, name, test)
        replies = [rest.detect(image.path, prompt_set=name)]
    replies.append(rest.detect(image.path, examples=examples_on(image, image.classes, 1)))
    for found, reply in zip([answers.generic, answers.interactive], replies, strict=True):
        assert reply.detections
        assert found["box"][found["score"] >= answers.threshold] == approx(np.array([x.box for x in reply.detections]))
    assert Scores.of(answers).visual_g > 50  # though the file is half the size that was labelled


def test_a_plain_install_scores_as_a_server_does_and_neither_keeps_a_set(server, rest, fruit, cache_dir, tmp_path):
    command = ["eval", str(fruit), "--holdout", "0.25", "--max-images", "2", "--shots", "1", "--output"]
    before = rest.list_prompt_sets()
    main([*command, str(tmp_path / "remote"), "--server", str(server.http.base_url)])
    assert rest.list_prompt_sets() == before

    extras = ["torch", "scipy", "sklearn", "matplotlib", "skimage", "pycocotools"]
    plain = f"import sys; sys.modules.update(dict.fromkeys({extras})); from lookalike.cli.main import main; main()"
    places = ["--data-dir", tmp_path / "data", "--cache-dir", cache_dir, "--threads", "1"]
    subprocess.run([sys.executable, "-c", plain, *command, tmp_path / "local", *places], check=True)
    assert not (tmp_path / "data").exists()

    local, remote = (json.loads((tmp_path / each / "scores.json").read_text()) for each in ("local", "remote"))
    assert local | {"seconds_per_image": 0} == remote | {"seconds_per_image": 0}
    assert local["images"] == 2
    assert local["visual_g"] > 30


def test_a_stored_set_is_scored_unchanged_on_other_images(server, rest, fruit, tmp_path, capsys):
    image = read_labels(fruit).images[1]
    with scratch_set(rest, [{"image": image.path, "examples": examples_on(image, image.classes)}]) as name:
        rest.put_thresholds(name, dict.fromkeys(image.classes, 1))
        before, options = rest.get_prompt_set(name), ["--server", str(server.http.base_url), "--max-images", "3"]
        main(["eval", str(fruit), "--prompt-set", name, "--output", str(tmp_path), *options])
        assert rest.get_prompt_set(name) == before
    result = Scores.model_validate_json((tmp_path / "scores.json").read_text())
    assert (result.images, result.f1) == (2, 0)
    assert result.classes[image.labels[0]].best_f1 > 50
    assert capsys.readouterr().out == result.as_text() + "\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seed 1", "--seed does not go with --protocol served"),
        ("--shots 1,16", "--shots takes one number"),
        ("--protocol paper --server http://localhost:1", "--server does not go with --protocol paper"),
        ("--prompt-set mine --shots 4", "--shots does not go with --prompt-set"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, message):
    with pytest.raises(SystemExit, match=message) as refusal:
        main(["eval", "data", *options.split()])
    assert "{" not in refusal.value.code
