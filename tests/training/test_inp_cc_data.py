"""Interaction labels in their real layouts, their average precision, and the choice of negatives."""

import json

import numpy as np
import pytest
from PIL import Image

from lookalike.datasets.problems import FileError
from lookalike.training.interactions.average_precision import Found, average_precisions, scored_images
from lookalike.training.interactions.calibration import LabelSets, cluster
from lookalike.training.interactions.clip_batches import augmented
from lookalike.training.interactions.config import Augmentation, Calibration, InteractionConfig
from lookalike.training.interactions.corpus import InteractionCorpus
from lookalike.training.interactions.evaluation import mean_precisions
from lookalike.training.interactions.labels import read_interactions

PERSON, HORSE, ELSEWHERE = [10, 10, 30, 50], [20, 30, 80, 50], [90, 0, 100, 5]
HICO_TABLE = """
import nothing_that_exists
HICO_OBJECTS = [{"id": 1, "name": "person", "isthing": 1}, {"id": 19, "name": "horse"}]
HICO_ACTIONS = [{"id": 0, "name": "hop_on"}, {"id": 1, "name": "ride"}, {"id": 2, "name": "no_interaction"}]
HICO_INTERACTIONS = [
    {"action": "hop_on", "object": "horse", "interaction_id": 0},
    {"action": "ride", "object": "horse", "interaction_id": 1},
    {"action": "no_interaction", "object": "horse", "interaction_id": 2},
]
ZERO_SHOT_INTERACTION_IDS = [0]
"""
SWIG_TABLE = """
SWIG_CATEGORIES = [{"id": 0, "name": "person"}, {"id": 1, "name": "horse"}, {"id": 2, "name": "horse"}]
SWIG_ACTIONS = [{"id": 0, "name": "riding"}, {"id": 1, "name": "feeding"}, {"id": 2, "name": "painting"}]
SWIG_INTERACTIONS = [
    {"id": 0, "action_id": 0, "object_id": 1, "frequency": 2, "evaluation": 1},
    {"id": 1, "action_id": 1, "object_id": 1, "frequency": 0, "evaluation": 1},
    {"id": 2, "action_id": 2, "object_id": 1, "frequency": 1, "evaluation": 0},
    {"id": 3, "action_id": 0, "object_id": 2, "frequency": 1, "evaluation": 0},
]
"""


def written(root, verbs_by_image, swig=False):
    """The label file and the table, laid out as the benchmark's download is."""
    images, labels, records = root / ("images_512" if swig else "images/train2015"), root / "annotations/a.json", []
    images.mkdir(parents=True)
    labels.parent.mkdir()
    boxes, links, verb = (
        ("box_annotations", "hoi_annotations", "action_id")
        if swig
        else ("annotations", "hoi_annotation", "category_id")
    )
    for index, verbs in enumerate(verbs_by_image):
        Image.new("RGB", (100, 50)).save(images / f"{index}.jpg")
        record = {"file_name": f"{index}.jpg", "img_id": index, "width": 100, "height": 50}
        record[boxes] = [
            {"bbox": PERSON, "category_id": 0 if swig else 1},
            {"bbox": HORSE, "category_id": 1 if swig else 19},
        ]
        records.append(record | {links: [{"subject_id": 0, "object_id": 1, verb: each} for each in verbs]})
    labels.write_text(json.dumps(records), "utf-8-sig")
    (root / "names.py").write_text(SWIG_TABLE if swig else HICO_TABLE)
    return labels, root / "names.py"


def found(*rows):
    boxes = np.array([[PERSON, box] for _, _, box in rows]).reshape(-1, 2, 4) / [100, 50, 100, 50]
    return Found(boxes, np.array([score for _, score, _ in rows]), [(verb, "horse") for verb, _, _ in rows])


def test_hico_counts_verbs_from_one_and_leaves_out_no_interaction_and_unseen_images(tmp_path):
    labels, names = written(tmp_path, [[2], [1, 2], [3]])
    labelled = read_interactions(labels, names)
    assert [image.classes for image in labelled.images] == [
        (("ride", "horse"),),
        (("hop on", "horse"), ("ride", "horse")),
        (),
    ]
    np.testing.assert_allclose(labelled.images[0].boxes_M24, [[[0.1, 0.2, 0.3, 1], [0.2, 0.6, 0.8, 1]]])
    assert len(scored_images(labelled)) == 2
    scores = mean_precisions(labelled, [found(("ride", 0.9, HORSE)), found(("hop on", 0.9, HORSE))])
    half = pytest.approx(100 * 6 / 11)
    assert scores == {"full": (pytest.approx(100 * 17 / 22), 2), "seen": (half, 1), "unseen": (100, 1)}

    corpus = InteractionCorpus(InteractionConfig(preset="clip-b16", data=[{"labels": labels, "names": names}]))
    assert corpus.classes == [("ride", "horse")] and corpus.counts == {("ride", "horse"): 1} and len(corpus.asked) == 3


def test_swig_counts_verbs_from_zero_and_scores_only_its_evaluated_classes(tmp_path):
    labels, names = written(tmp_path, [[0], [1], [2]], swig=True)
    labelled = read_interactions(labels, names)
    assert [image.classes[0][0] for image in labelled.images] == ["riding", "feeding", "painting"]
    scores = mean_precisions(labelled, [found(("riding", 0.9, HORSE)), found()])
    assert scores == {"full": (50, 2), "non-rare": (100, 1), "unseen": (0, 1)}

    data = [{"labels": labels, "names": names}]
    corpus = InteractionCorpus(InteractionConfig(preset="clip-b16", data=data, unseen=["feeding"]))
    assert [verb for verb, _ in corpus.classes] == ["painting", "riding", "riding"] and len(corpus.images) == 2
    with pytest.raises(ValueError, match="no verb or class 'feding'"):
        InteractionCorpus(InteractionConfig(preset="clip-b16", data=data, unseen=["feding"]))


def test_a_repeat_and_a_wrong_object_box_are_false_positives(tmp_path):
    images = read_interactions(*written(tmp_path, [[2], [2]])).images
    ranked = [found(("ride", 0.9, HORSE), ("ride", 0.8, HORSE)), found(("ride", 0.7, ELSEWHERE), ("ride", 0.6, HORSE))]
    assert average_precisions(images, ranked, eleven_points=False) == {("ride", "horse"): 75}
    assert average_precisions(images, ranked, eleven_points=True) == {("ride", "horse"): pytest.approx(850 / 11)}


def test_broken_labels_are_named(tmp_path):
    labels, names = written(tmp_path, [[2], [9]])
    with pytest.raises(FileError, match=r"1.jpg: the verb id 9 has no name"):
        read_interactions(labels, names)
    with pytest.raises(FileError, match=r"labels.json is not a file"):
        read_interactions(labels)
    labels.write_text(labels.read_text("utf-8-sig").replace('"category_id": 9', '"category_id": 1'))
    (tmp_path / "images/train2015/1.jpg").unlink()
    with pytest.raises(FileError, match=r"1.jpg is missing"):
        read_interactions(labels, names)


def test_boxes_follow_the_pixels_through_crops_and_flips(tmp_path):
    (image,) = read_interactions(*written(tmp_path, [[2]])).images
    pixels = Image.new("RGB", (100, 50))
    pixels.paste("white", PERSON)
    for seed in range(12):
        view, boxes, _ = augmented(image, pixels, Augmentation(colour=0), np.random.default_rng(seed))
        centre, size = boxes[0, 0, :2] * view.size, boxes[0, 0, 2:] * view.size
        np.testing.assert_allclose([*(centre - size / 2), *(centre + size / 2)], view.getbbox(), atol=1.1)


@pytest.mark.parametrize(
    ("settings", "allowed", "count"),
    [
        ({"negatives": "hard"}, {1, 2}, 2),
        ({"negatives": "easy"}, {3, 4, 5}, 3),
        ({"negatives": "random", "count": 4}, {1, 2, 3, 4, 5}, 4),
        ({"negatives": "none"}, set(), 0),
        ({"negatives": "none", "related": True}, {1, 3}, 2),
    ],
)
def test_negatives_come_from_where_the_switch_says(settings, allowed, count):
    classes = [("ride", "horse"), ("ride", "cow"), ("sit on", "ox"), ("eat", "horse"), ("eat", "pie"), ("cut", "pie")]
    label_sets = LabelSets(classes, Calibration(negatives="none"))
    label_sets.config, label_sets.cluster_C = Calibration(**settings), cluster(np.repeat(np.eye(2), 3, 0), 2)
    true, *negatives = label_sets.draw([0, 0], np.random.default_rng(0))
    assert true == 0 and len(negatives) == count and set(negatives) <= allowed
