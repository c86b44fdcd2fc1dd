"""A new label takes the boxes that look like the one that it was given to, and no others."""

import numpy as np
import pytest
from discs import discs, put_images, scores_on
from harness import picture, saved
from PIL import ImageOps

from lookalike.models.overlap import best_iou

COINS = saved(picture("coins"))


def boxes_in(reply):
    return np.array([each["box"] for each in reply["detections"]])


def test_look_alikes_follow_and_the_others_keep_their_label(server):
    scene, boxes = discs("plain", "ringed")
    examples = [{"label": "disc", "box": boxes["plain"][0]}]
    relabel = {"label": "ring", "box": boxes["ringed"][1], "scope": "similar"}
    before, after = server.detect(scene, examples=examples), server.detect(scene, examples=[*examples, relabel])
    assert after["counts"]["disc"] == 12 and scores_on(after, boxes["plain"], "disc").all()
    assert scores_on(after, boxes["ringed"], "ring")[scores_on(before, boxes["ringed"]) > 0].all()


@pytest.mark.usefixtures("tower")
@pytest.mark.parametrize("said", [{"label": "medal", "scope": "similar"}, {"label": "coin", "negative": True}])
def test_a_correction_leaves_a_name_most_of_its_boxes(server, said):
    before = server.detect(COINS, classes=["coin"])
    mark, most = said | {"box": before["detections"][-1]["box"]}, before["counts"]["coin"] / 2
    after = server.detect(COINS, classes=["coin"], examples=[mark])
    assert after["counts"]["coin"] > most and (best_iou(boxes_in(after), boxes_in(before)) > 0.4).all()

    # A margin makes it another photo, and leaves the box where it is.
    put_images(server, "relabelled", (ImageOps.expand(picture("coins"), (0, 0, 8, 0)), [mark]))
    assert server.detect(COINS, classes=["coin"], prompt_set="relabelled")["counts"]["coin"] > most
