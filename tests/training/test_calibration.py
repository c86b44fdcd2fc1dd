"""The parts of calibration, on made-up scores whose right answer is known."""

from pathlib import Path

import numpy as np
from pytest import approx
from scipy.special import expit, logit

from lookalike.datasets.labels import LabelledSet, labelled_image
from lookalike.models.checkpoint import RESCORER_FILE, SHIPPED_DETECTOR
from lookalike.models.detr_vip.config import PRESETS
from lookalike.models.rescoring.network import Rescorer
from lookalike.service.detection.config import DetectionConfig
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.tiles import Pyramid, whole_image
from lookalike.training.calibration import fine_tuning
from lookalike.training.calibration.fine_tuning import _validation_split
from lookalike.training.calibration.rescorer import refit
from lookalike.training.calibration.thresholds import best_threshold
from lookalike.training.calibration.zoom import for_head, tilings_to_try, trained_tiling
from lookalike.training.config import Source
from lookalike.training.data.corpus import Corpus
from lookalike.training.data.held_out import set_aside
from lookalike.training.rescoring.episodes import Episode, ScoredPass
from lookalike.training.rescoring.figures import Answers

WHOLE, RULES = whole_image((400, 400)), DetectionConfig()


def labelled(*labels_by_image, side=10):
    images = [
        labelled_image(Path(f"{at}.jpg"), 400, 400, [(name, (0, 0, side, side)) for name in labels])
        for at, labels in enumerate(labels_by_image)
    ]
    return LabelledSet(Path(), images, sorted({name for labels in labels_by_image for name in labels}))


def episode(image, cues, worth_P):
    return Episode("visual-g", image, [{WHOLE: ScoredPass(Detections.merge([]), cues, worth_P)}])


def test_held_out_images_include_empty_ones_and_never_the_only_one_of_a_class():
    rare = [["common", f"rare {at}"] for at in range(14)]
    held_out = set_aside(labelled(*rare, *[["common"]] * 6, *[[]] * 10), 16).held_out
    assert [image.labels for image in held_out.images] == [("common",)] * 4 + [()] * 2
    assert len(set_aside(labelled(*[["common"]] * 200), 16).held_out.images) == 16
    assert not set_aside(labelled(*[["common"]] * 3), 16).held_out.images


def test_training_calibration_and_scoring_share_no_image(fruit):
    corpus = Corpus.read([source := Source(labels=fruit, holdout=0.25)], 16)
    trained, held_out = (
        {image.path for image in images} for images in (corpus.images, corpus.calibration_sets[0].held_out.images)
    )
    assert (len(trained), len(held_out), len(trained | held_out)) == (9, 3, 12)
    scored = {image.path for image in _validation_split(source, corpus.calibration_sets[0]).images}
    assert (len(scored), len(scored | trained | held_out)) == (4, 16)


def test_the_rescorer_is_brought_down_to_an_overconfident_head():
    prior, rng = Rescorer.load(SHIPPED_DETECTOR / RESCORER_FILE), np.random.default_rng(0)

    def cues():
        values_PC = rng.normal(prior.tensors["mean"], prior.tensors["deviation"], (500, len(prior.names)))
        return dict(zip(prior.names, values_PC.T, strict=True))

    def truth(cues):
        return expit(prior.logits(cues) - 1.5)

    seen, unseen = [cues() for _ in range(8)], cues()
    fitted = refit(prior, [[episode(at, x, 1.0 * (rng.random(500) < truth(x))) for at, x in enumerate(seen)]])
    before, after = (np.abs(expit(each.logits(unseen)) - truth(unseen)).mean() for each in (prior, fitted))
    assert after < before / 5


def test_the_threshold_parts_right_from_wrong_as_far_as_there_are_objects_to_show_it():
    def threshold(objects):
        boxes_N4 = np.array([(x, y, x + 8, y + 8) for x in range(0, 400, 20) for y in range(0, 400, 20)])[: 2 * objects]
        image = labelled_image(Path(), 400, 400, [("a", box) for box in boxes_N4[:objects]])
        found = Detections(boxes_N4 / 400, np.repeat([0.72, 0.52], objects), np.full(2 * objects, "a", object))
        return best_threshold([Answers(LabelledSet(Path(), [image], ["a"]), [[{WHOLE: found}]])] * 2, RULES, 0.3)

    assert 0.52 < threshold(200) < 0.72
    assert threshold(2) == approx(0.3, abs=0.03)


def test_only_a_true_crowd_may_pass_for_crowded():
    def rules(objects):
        overview = episode(0, {"logit": np.full(100, logit(0.4))}, np.zeros(100))
        return for_head(RULES, 0.7, [set_aside(labelled(["a"] * objects), 16)], [[overview]], queries=100).zooming

    sparse, crowd = rules(10), rules(90)
    assert min(sparse.crowded_score, sparse.blurred_score) > 0.4
    assert (crowd.crowded_score, crowd.blurred_score) == (RULES.zooming.crowded_score, RULES.zooming.blurred_score)
    assert RULES.zooming.confident_score < sparse.confident_score < 0.7


def test_the_trained_tiling_enlarges_only_what_training_did():
    def level(side, tiling=None):
        tiling = tiling or trained_tiling(RULES.tiling, [set_aside(labelled(["a"], side=side), 16)], PRESETS["small"])
        return Pyramid((400, 400), (392, 392), 14, tiling).zoom_for(np.full(2, side / 400), many=True).level

    assert level(20) == 0 < level(20, RULES.tiling)
    assert 0 < level(6) < level(6, RULES.tiling)


def test_a_head_that_learnt_tiny_objects_is_tried_with_fewer_tiles_and_never_with_more():
    def levels(side):
        tilings = tilings_to_try(RULES.tiling, [set_aside(labelled(["a"], side=side), 16)], PRESETS["small"])
        pyramids = [Pyramid((400, 400), (448, 448), 14, each) for each in tilings]
        sides_2 = np.full(2, side / 400)
        return [max(each.enlarged_for(sides_2), each.zoom_for(sides_2, many=True)).level for each in pyramids]

    assert levels(9) == [2, 1]
    assert levels(22) == [0, 1]
    assert levels(60) == [0]


def test_crowded_images_are_scored_in_smaller_numbers(monkeypatch):
    def scored(boxes):
        monkeypatch.setattr(fine_tuning, "read_labels", lambda *_: labelled(*[["a"] * boxes] * 40))
        return len(_validation_split(Source(labels=Path()), set_aside(labelled(), 16)).images)

    assert [scored(boxes) for boxes in (2, 25, 200)] == [32, 20, 8]
