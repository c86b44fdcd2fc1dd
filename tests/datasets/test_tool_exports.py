"""CVAT's and Label Studio's files, in the shapes that the tools write."""

import json
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lookalike.datasets.predictions import outline
from lookalike.datasets.sources import read_labels
from lookalike.labelling.ranking import doubt
from lookalike.labelling.splits import validation_names
from lookalike.service.schema.messages import Detection, DetectResponse, Example
from lookalike.service.schema.reviews import lesson

PHOTO, BOX = "café 1.jpg", [20, 10, 60, 70]
RECTANGLE = {"x": 10, "y": 10, "width": 20, "height": 60, "rotation": 0}
LOCAL = f"/data/local-files/?d=images/{quote(PHOTO)}"
LABELS = "<meta><job><labels><label><name>nut</name></label><label><name>bolt</name></label></labels></job></meta>"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "images").mkdir()
    for name in (PHOTO, "b.jpg"):
        Image.new("RGB", (200, 100)).save(tmp_path / "images" / name)

    def run(content, **options):
        name, text = ("a.xml", content) if isinstance(content, str) else ("a.json", json.dumps(content))
        (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
        return read_labels(tmp_path, **options)

    return run


def region(value, id="a"):
    return {"id": id, "original_width": 200, "original_height": 100, "value": value}


def task(*regions, image=LOCAL, **fields):
    return {"data": {"image": image}, "annotations": [{"result": regions, **fields}], "predictions": [7]}


def cvat(shapes, others=""):
    image = f'<image id="0" name="{PHOTO}" width="200" height="100">{shapes}</image>'
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{LABELS}{image}{others}</annotations>'


NUT = region(RECTANGLE | {"rectanglelabels": ["nut"]})
CVAT_NUT = '<box label="nut" source="manual" xtl="20" ytl="10" xbr="60" ybr="70"/>'
EXPORTS = {
    "a rectangle": [task(NUT)],
    "an upload": [task(NUT, image="/data/upload/3/0a1b2c3d-caf%C3%A9_1.jpg")],
    "a bucket": [task(NUT, image=f"s3://bucket/week 1/{PHOTO}")],
    "another key": [task(NUT) | {"data": {"photo": f"https://host/{quote(PHOTO)}?sig=1", "note": "x"}}],
    "a turned one": [task(region({"x": 30, "y": 10, "width": 30, "height": 40, "rotation": 90, "labels": ["nut"]}))],
    "a label apart": [task(region(RECTANGLE), region(RECTANGLE | {"labels": ["nut"]}), {"type": "relation"})],
    "a choice": [task(NUT, {"id": "c", "value": {"choices": ["night"]}})],
    "a polygon": [task(region({"points": [[10, 10], [30, 10], [20, 70]], "polygonlabels": ["nut"]}))],
    "an ellipse": [task(region({"x": 20, "y": 40, "radiusX": 10, "radiusY": 30, "ellipselabels": ["nut"]}))],
    "a skipped and an open task": [
        task(NUT),
        task(image="b.jpg", was_cancelled=True),
        {"data": {"image": "gone.jpg"}, "predictions": [{"result": [NUT]}]},
    ],
    "two annotators": [
        task()
        | {
            "annotations": [
                {"result": [NUT], "updated_at": "2026-02-01T00:00:00Z"},
                {"result": [], "updated_at": "2026-01-01T00:00:00Z"},
            ]
        }
    ],
    "JSON-MIN": [{"image": LOCAL, "id": 1, "label": [NUT["value"]], "annotation_id": 4, "annotator": 1}],
    "JSON-MIN with a label apart": [{"image": LOCAL, "box": [RECTANGLE], "label": [NUT["value"]], "annotation_id": 4}],
    "CVAT's box": cvat(CVAT_NUT),
    "CVAT's turned box": cvat(
        '<box label="nut" source="semi-auto" xtl="10" ytl="20" xbr="70" ybr="60" rotation="90"/>'
    ),
    "CVAT's ellipse": cvat('<ellipse label="nut" source="manual" cx="40" cy="40" rx="20" ry="30"/>'),
    "CVAT's mask": cvat('<mask label="nut" source="manual" rle="0, 9" left="20" top="10" width="40" height="60"/>'),
    "CVAT's group and tag": cvat(
        '<polygon label="nut" group_id="1" points="20,10;30,10;30,20"/><tag label="reviewed"/>'
        '<polygon label="nut" group_id="1" points="50,60;60,60;60,70"/>'
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_shape_gives_the_same_reviewed_box(read, export):
    [image] = read(EXPORTS[export]).images
    assert (image.path.name, image.labels, image.reviewed) == (PHOTO, ("nut",), True)
    np.testing.assert_allclose(image.boxes_M4, [BOX], atol=1e-3)


def test_untouched_predictions_are_not_reviewed(read):
    other = f'<image name="b.jpg" width="200" height="100">{CVAT_NUT.replace("manual", "file")}</image>'
    labelled = read(cvat(CVAT_NUT, other))
    assert [each.reviewed for each in labelled.images] == [True, False] and labelled.classes == ["nut", "bolt"]


@pytest.mark.parametrize(
    "export",
    [
        [task(NUT, region({"x": 5, "y": 5, "width": 0.3, "keypointlabels": ["bolt"]}, "b"))],
        cvat(CVAT_NUT + '<points label="bolt" points="5,5"/>'),
    ],
)
def test_a_point_leaves_its_class_partly_labelled(read, export):
    labelled = read(export)
    assert labelled.images[0].partly_labelled == {"bolt"} and labelled.skipped_boxes == 1


def test_a_cvat_project_has_subsets(read):
    text = cvat(CVAT_NUT, f'<image name="b.jpg" subset="Validation">{CVAT_NUT}</image>').replace(
        'id="0"', 'subset="Train"'
    )
    found = [read(text, **options).images for options in ({}, {"split": "test"}, {"for_review": True})]
    assert [[image.path.name for image in each] for each in found] == [[PHOTO], ["b.jpg"], [PHOTO, "b.jpg"]]


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        ([task(NUT, image="other.jpg")], "give their folder as --images"),
        ([task(region(RECTANGLE | {"x": "left"}))], r"value\.x"),
        ([task(NUT, region(RECTANGLE | {"x": 50, "rectanglelabels": []}, "b"))], f"on {PHOTO} has no label"),
        ([], "no task with an annotation"),
        ([{"data": {"image": LOCAL}}], "no task with an annotation"),
        (cvat(CVAT_NUT.replace('xtl="20"', 'xtl="nan"')), "shape 1: xtl"),
        ('<annotations><track id="0"/></annotations>', "CVAT for images 1.1"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>', "EntitiesForbidden"),
    ],
)
def test_a_broken_export_names_the_cause(read, export, cause):
    with pytest.raises(ValueError, match=cause):
        read(export)


def found(label, x, score=0.6):
    return Detection(label=label, score=score, box=[x, 0, x + 10, 10])


def test_only_a_box_that_is_off_its_class_becomes_a_negative():
    objects = [Example(label="nut", box=[x, 0, x + 10, 10]) for x in (0, 100, 200, 300)]
    kept, moved, stored_and_moved = found("nut", 1), found("nut", 105), found("nut", 303, 1)
    boxes = [kept, moved, found("bolt", 200), stored_and_moved, found("nut", 400), found("unchecked", 500)]
    learnt = lesson(objects, boxes, {"nut", "bolt"})
    negatives = [(each.label, each.box[0], each.scope) for each in learnt.examples if each.negative]
    assert negatives == [("bolt", 200, "similar"), ("nut", 303, "self"), ("nut", 400, "similar")]
    assert learnt.examples[:4] == objects and (learnt.added, learnt.deleted) == (2, 3)


def test_doubt_grows_with_weak_boxes_and_with_their_variety():
    def of(*boxes):
        fields = {"counts": {}, "truncated": False, "warnings": [], "model": "", "prompt_set_version": 1}
        return doubt(DetectResponse(width=9, height=9, detections=list(boxes), threshold=0.3, **fields))

    weak = found("nut", 0, 0.35)
    assert 0 == of(found("nut", 0, 1)) < of(found("nut", 0, 0.9)) < of(weak) < of() < of(weak, weak)
    assert of(weak, weak) < of(weak, found("bolt", 0, 0.35))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=40), st.floats(0.05, 0.5))
def test_validation_is_near_its_share_and_parts_at_most_one_video_at_one_place(lengths, share):
    groups = {f"{video}-{frame:02}": video for video, length in enumerate(lengths) for frame in range(length)}
    held, wanted = validation_names(groups, share), min(max(round(share * len(groups)), 1), len(groups) - 1)
    assert wanted / 2 <= len(held) <= 2 * wanted and len(held) < len(groups)
    sides = [[name in held for name in groups if groups[name] == video] for video in range(len(lengths))]
    assert all(each == sorted(each) for each in sides) and sum(len(set(each)) > 1 for each in sides) <= 1


def test_joined_pieces_enclose_their_own_area_and_no_more():
    squares = [[[x, 0], [x + side, 0], [x + side, side], [x, side]] for x, side in ((0, 10), (20, 3), (-9, 2))]
    x, y = np.array(outline(found("nut", 0).model_copy(update={"polygons": squares}))).T
    assert (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2 == 100 + 9 + 4
    assert outline(found("nut", 0)) == squares[0], "the box stands in for an empty mask"
