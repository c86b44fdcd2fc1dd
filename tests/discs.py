"""Drawn scenes of discs of a few kinds, whose true boxes are known."""

import itertools

import numpy as np
from harness import encoded
from PIL import Image, ImageDraw

from lookalike.models.overlap import iou

KINDS = {
    "plain": {"radius": 30, "fill": (200, 40, 40), "width": 0},
    "ringed": {"radius": 30, "fill": (200, 40, 40), "width": 8},
    "blue": {"radius": 30, "fill": (50, 70, 200), "width": 0},
    "small": {"radius": 22, "fill": (200, 40, 40), "width": 0},
}


def discs(*kinds, seed=0, columns=6, rows=4, scale=1.0):
    """The scene, and the boxes of each kind. The kinds take turns."""
    rng, boxes = np.random.default_rng(seed), {kind: [] for kind in kinds}
    scene = Image.new("RGB", (round(105 * columns * scale), round(105 * rows * scale)), (225, 225, 220))
    for row, column in itertools.product(range(rows), range(columns)):
        style = KINDS[kind := kinds[(row + column + seed) % len(kinds)]]
        centre = np.tile(105 * np.array([column, row]) + 52 + rng.integers(-8, 9, 2), 2)
        boxes[kind].append((scale * (centre + style["radius"] * np.array([-1, -1, 1, 1]))).round().tolist())
        ImageDraw.Draw(scene).ellipse(boxes[kind][-1], style["fill"], "black", round(style["width"] * scale))
    return scene, boxes


def scores_on(reply, boxes, label=None):
    """For each box, the best score of a detection on it, or 0."""
    found = [each for each in reply["detections"] if label in (None, each["label"])]
    fits = iou(np.array(boxes, float), np.reshape([each["box"] for each in found], (-1, 4))) > 0.6
    return (fits * [each["score"] for each in found]).max(1, initial=0)


def put_images(server, name, *images, complete=False):
    """Each is a picture and its examples."""
    body = [{"image": encoded(image), "examples": examples, "complete": complete} for image, examples in images]
    server.http.put(f"/v1/prompt-sets/{name}", json={"images": body}).raise_for_status()
