import json
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from lookalike.training.interactions.labels import read_interactions
from lookalike.training.sources.vcoco import VERBS, build, original_size, rare_first

PERSON, HORSE = [64, 32, 192, 288], [32, 160, 320, 320]
LABELS = "17 0.275 0.75 0.45 0.5\n0 0.9 0.5 0.1 0.8\n0 0.2 0.5 0.2 0.8\n"  # of a photo of 640 x 320


def photo(number, *verbs):
    return {
        "file_name": f"COCO_train2014_{number:012}.jpg",
        "actions": [VERBS.index(verb) for verb in verbs],
        **{key: [each] * len(verbs) for key, each in (("objects", 2), ("boxes_h", PERSON), ("boxes_o", HORSE))},
    }


def holding(file):
    return SimpleNamespace(read=lambda path: file)


def test_a_squashed_photo_gets_its_shape_back_and_its_pairs_stay_in_place(tmp_path):
    source = {"annotations": [photo(7, "ride", "sit on"), photo(8)], "objects": ["background", "person", "horse"]}
    Image.new("L", (256, 256)).save(square := BytesIO(), "JPEG")
    build(*map(holding, (json.dumps(source).encode(), square.getvalue(), LABELS.encode())), None, tmp_path)

    (built,) = read_interactions(tmp_path / "trainval.json").images
    assert (built.image.width, built.image.height) == (384, 192)
    assert built.image.labels == ("person", "horse")
    assert built.classes == (("ride", "horse"), ("sit on", "horse"))
    assert np.allclose(built.boxes_M24, np.array([PERSON, HORSE]) / [640, 320, 640, 320], atol=1e-3)


def test_labels_of_another_photo_are_refused():
    with pytest.raises(ValueError, match="no label is the box"):
        original_size(np.array(PERSON), np.array([[0.9, 0.5, 0.1, 0.8]]))


def test_a_rare_class_comes_before_the_second_photo_of_a_common_one():
    rare = photo(0, "kick")
    assert rare in rare_first([*(photo(number, "ride") for number in range(1, 30)), rare])[:2]
