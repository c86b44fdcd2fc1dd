"""Objects that are long and thin, or that the set shows far closer than they are met."""

import numpy as np
import pytest
from harness import encoded, picture
from PIL import Image, ImageDraw

from lookalike.models.overlap import iou


def found_once(reply, boxes):
    found = np.array([detection["box"] for detection in reply["detections"]])
    return len(found) == len(boxes) and (iou(np.array(boxes, float), found).max(1) > 0.5).all()


def rods(upright, shift=0):
    boxes = [[60 + shift, y, 900 + shift, y + 14] for y in range(30, 680, 66)]
    photo = Image.new("RGB", (1000, 700), "wheat")
    for x1, y1, x2, y2 in boxes:
        ImageDraw.Draw(photo).rectangle((x1, y1, x2, y2), "darkgreen")
        ImageDraw.Draw(photo).rectangle((x1, y1, x1 + 50, y2), "orange")
    if upright:
        return photo.transpose(Image.Transpose.TRANSPOSE), [[y1, x1, y2, x2] for x1, y1, x2, y2 in boxes]
    return photo, boxes


@pytest.mark.parametrize("upright", [False, True])
def test_long_thin_objects_are_found_from_a_box_and_from_a_set(server, upright):
    photo, boxes = rods(upright)
    examples = [{"label": "rod", "box": boxes[0]}]
    reply = server.detect(photo, examples=examples)
    assert found_once(reply, boxes) and not reply["truncated"]

    body = {"images": [{"image": encoded(photo), "examples": examples}]}
    server.http.put("/v1/prompt-sets/rods", json=body).raise_for_status()
    other, boxes = rods(upright, shift=40)
    assert found_once(server.detect(other, prompt_set="rods"), boxes)


def test_a_sets_long_objects_are_found_where_they_lie_the_other_way(server):
    photo, boxes = rods(upright=False)
    body = {"images": [{"image": encoded(photo), "examples": [{"label": "rod", "box": boxes[0]}]}]}
    server.http.put("/v1/prompt-sets/rods", json=body).raise_for_status()
    turned, boxes = rods(upright=True, shift=40)
    assert found_once(server.detect(turned, prompt_set="rods"), boxes)
    *_, x2, y2 = boxes[0]
    assert found_once(server.detect(turned, prompt_set="rods", region=[0, 0, x2 + 20, y2 + 20]), boxes[:1])


def test_a_close_up_finds_the_same_object_far_smaller(server):
    face = picture("astronaut").crop((160, 50, 290, 180))
    product = Image.new("RGB", (480, 480), "white")
    product.paste(face.resize((400, 400)), (40, 40))
    body = {"images": [{"image": encoded(product), "examples": [{"label": "stamp", "box": [40, 40, 440, 440]}]}]}
    server.http.put("/v1/prompt-sets/stamps", json=body).raise_for_status()

    scene, places = Image.new("RGB", (1280, 720), "lightgrey"), [(200, 150, 30), (900, 200, 44), (500, 500, 64)]
    for x, y, side in places:
        scene.paste(face.resize((side, side)), (x, y))
    boxes = [[x, y, x + side, y + side] for x, y, side in places]
    assert found_once(server.detect(scene, prompt_set="stamps"), boxes)
    assert server.detect(picture("coffee"), prompt_set="stamps")["detections"] == []
