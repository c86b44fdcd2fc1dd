"""Augmentation, and what a step draws."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from lookalike.datasets.labels import LabelledSet, labelled_image
from lookalike.datasets.sources import read_labels
from lookalike.training.config import Augmentation, Source, load_config
from lookalike.training.data.augmentation import random_view
from lookalike.training.data.batches import Batches
from lookalike.training.data.corpus import Corpus


@pytest.fixture(scope="module")
def labelled(fruit):
    return read_labels(fruit)


def test_boxes_follow_their_pixels_through_crops_turns_and_flips(labelled):
    rng = np.random.default_rng(0)
    for image in [image for image in labelled.images if len(image.labels) == 1] * 10:
        rgb, boxes, _ = random_view(image, (200, 120), Augmentation(crop=1, smallest_crop=0.4, turn=0.5), rng)
        [(x, y, width, height)] = boxes.tolist()
        rows, columns = np.nonzero(np.ptp(rgb, axis=-1) > 80)
        assert rgb.shape == (120, 200, 3)
        assert (columns.min() + columns.max() + 1) / 400 == pytest.approx(x, abs=0.15 * width)
        assert (rows.min() + rows.max() + 1) / 240 == pytest.approx(y, abs=0.15 * height)


def test_a_view_keeps_proportions_and_enlarges_tiny_objects(labelled):
    rng, image = np.random.default_rng(0), labelled.images[0]
    image = labelled_image(image.path, 1000, 400, [("dot", (x, 198, x + 4, 202)) for x in range(20, 980, 24)])
    for size_wh in [(200, 120), (120, 200)] * 10:
        _, boxes, _ = random_view(image, size_wh, Augmentation(least_object_pixels=12), rng)
        width, height = boxes[:, 2:].max(0) * size_wh
        assert (width * height) ** 0.5 >= 11.9 and 1 / 1.36 < width / height < 1.36


def fine_tuning_steps(folder, side):
    """On a dark photo with three white squares, and on an empty one."""
    photo, boxes = (
        Image.new("RGB", (800, 450)),
        [(x, y, x + side, y + side) for x, y in [(2, 2), (400, 200), (700, 380)]],
    )
    photo.save(folder / "empty.png")
    for x1, y1, x2, y2 in boxes:
        ImageDraw.Draw(photo).rectangle((x1, y1, x2 - 1, y2 - 1), "white")
    photo.save(folder / "squares.png")
    images = [
        labelled_image(folder / "squares.png", 800, 450, [("square", box) for box in boxes]),
        labelled_image(folder / "empty.png", 800, 450, []),
    ]
    config = load_config("fine-tune", {"data": [{"labels": folder}], "augmentation": {"views": None}})
    batches = Batches(Corpus([LabelledSet(folder, images, ["square"])], [1]), config)
    return [batches[step].images for step in range(16)]


def test_fine_tuning_enlarges_tiny_objects_in_windows_as_the_service_does(tmp_path):
    sides = []
    for images in fine_tuning_steps(tmp_path, 8):
        assert images.rgb_BHW3.shape == (2, 392, 392, 3)
        boxes = (images.boxes_BM4[0, images.classes_BM[0] >= 0] * 392).tolist()
        assert boxes and all(images.rgb_BHW3[0, int(y), int(x), 0] > 150 for x, y, *_ in boxes)
        sides.append(max(width for _, _, width, _ in boxes))
    assert np.median(sides) == pytest.approx(16, abs=3) and min(sides) < 13


def test_fine_tuning_shows_larger_objects_in_whole_images(tmp_path):
    assert {images.rgb_BHW3.shape for images in fine_tuning_steps(tmp_path, 40)} == {(2, 462, 826, 3)}


def test_a_step_is_all_detection_or_all_grounding_on_every_rank_and_an_epoch_holds_each_image(labelled, tiny_config):
    renamed = [replace(image, labels=("thing",) * len(image.labels)) for image in labelled.images[:8]]
    corpus = Corpus([labelled, replace(labelled, images=renamed, classes=["thing"], kind="grounding")], [1, 2])
    config = tiny_config("swin-t", batch_size=2, steps=None, epochs=1)
    first, second = (Batches(corpus, config, rank, 2) for rank in range(2))
    assert [first[step].grounding for step in range(len(first))].count(True) == len(first) / 2 == 4
    for step in range(len(first)):
        assert first[step][1:] == second[step][1:]
        for images, _, grounding in (first[step], second[step]):
            assert ((images.classes_BM[:, 0] == corpus.class_id["thing"]) == grounding).all()
            assert (images.promptable_BC[:, corpus.class_id["thing"]] == grounding).all()
    drawn = sorted(index for step in range(len(first)) for index in first._first_images(step))
    assert drawn == sorted([*range(24), *range(16, 24)])


def test_examples_are_boxes_of_their_class_and_dropped_classes_are_background(labelled, tiny_config):
    batches = Batches(Corpus([labelled], [1]), tiny_config("small", prompting={"drop_class": 0.5}))
    hidden = 0
    for step in range(6):
        images = batches[step].images
        for image, group, example in images.example_valid_BGN.nonzero().tolist():
            of_class = images.boxes_BM4[image, images.classes_BM[image] == images.group_classes_BG[image, group]]
            assert (of_class == images.examples_BGN4[image, group, example]).all(1).any()
        for classes, promptable in zip(images.classes_BM, images.promptable_BC, strict=True):
            assert promptable[classes[classes >= 0]].all()
        hidden += int((~images.promptable_BC).sum())
    assert hidden > 0


def test_the_seed_decides_the_batch(labelled, tiny_config):
    first, again, other = (Batches(Corpus([labelled], [1]), tiny_config("small", seed=s))[2] for s in (0, 0, 1))
    assert all(map(torch.equal, first.images, again.images, strict=False))
    assert not torch.equal(first.images.rgb_BHW3, other.images.rgb_BHW3)


def test_lvis_negatives_are_only_the_classes_known_to_be_absent(labelled):
    image = replace(labelled.images[0], labels=("lime",), absent=frozenset(["plum"]))
    corpus = Corpus([replace(labelled, images=[image])], [1])
    assert [corpus.classes[index] for index in np.flatnonzero(corpus.judged_classes(0))] == ["lime", "plum"]


def test_empty_images_are_prompted_with_the_classes_of_their_group(labelled, tiny_config):
    empty = [labelled_image(image.path, image.width, image.height, []) for image in labelled.images]
    corpus = Corpus([replace(labelled, images=[*labelled.images, *empty])], [1])
    batches = Batches(corpus, tiny_config("small", batch_size=4))
    steps = [batches[step].images for step in range(6)]
    bare = [(images, row) for images in steps for row in range(4) if (images.classes_BM[row] < 0).all()]
    assert bare and all(row and images.promptable_BC[row].all() for images, row in bare)
    assert not any(images.same_image_B[row] or images.example_valid_BGN[row].any() for images, row in bare)


def test_an_image_is_prompted_with_absent_classes_only_if_it_has_no_box_of_them(fruit, tiny_config):
    corpus = Corpus.read([Source(labels=fruit, own_classes=True)] * 2)
    assert len(corpus.classes) == 2 * len(read_labels(fruit).classes)
    prompting = {"absent_share": 1, "foreign_class": 1, "drop_class": 0}
    images = Batches(corpus, tiny_config("small", batch_size=4, prompting=prompting))[0].images
    assert images.promptable_BC[0].all() and (images.classes_BM[1:] < 0).all()
    for promptable, own in zip(images.promptable_BC[1:], images.group_classes_BG[1:], strict=True):
        assert (~promptable).nonzero().flatten().tolist() == sorted(own[own >= 0].tolist())


def test_recolouring_swaps_the_channels_of_a_whole_step_alike(labelled, tiny_config):
    corpus, swapped = Corpus([labelled], [1]), 0
    plain, recoloured = (Batches(corpus, tiny_config("small", augmentation={"recolour": x})) for x in (0, 1))
    for step in range(4):
        before, after = (each[step].images.rgb_BHW3 for each in (plain, recoloured))
        assert any(torch.equal(before[..., list(order)], after) for order in permutations(range(3)))
        swapped += not torch.equal(before, after)
    assert swapped
