"""Clicks, warnings about examples and suggested thresholds, measured on a running service.

    python benchmarks/prompts.py URL LABELS...

Each LABELS is a COCO file with its pictures in images/ beside it. Only every second picture is used, from the second:
the constants of the service were chosen on the others. The first 8 of those make a prompt set and the next 12 test it.
"""

import argparse
import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from PIL import Image

from lookalike.models.rescoring.overlap import intersections, iou
from lookalike.training.data.labels import LabelledImage
from lookalike.training.data.sources import read_labels

SHOTS, TRIALS, BOXES_PER_CLASS = 8, 12, 3
MOSAIC_WH, CELL, MOSAIC_CLICKS = (4000, 3000), 500, 8
SET = "/v1/prompt-sets/benchmark"

Figures = dict[str, list[float]]


class Trials:
    def __init__(self, client: httpx.Client) -> None:
        self._client, self._random = client, np.random.default_rng(0)
        self.figures: Figures = defaultdict(list)

    def clicks(self, image: LabelledImage) -> None:
        index = self._random.integers(len(image.labels))
        label, box = image.labels[index], image.boxes_M4[index].tolist()
        drawn = self._detect(image, examples=[{"label": label, "box": box}])
        clicked = self._detect(image, clicks=[{"label": label, "point": self._aim(box)}])
        overlap = _overlap(clicked["click_boxes"][0], box) if clicked["click_boxes"] else 0
        self.figures["click: IoU"].append(overlap)
        self.figures["click: IoU > 0.5"].append(overlap > 0.5)
        self.figures["click: F1"].append(_f1([(image, clicked)], {label}))
        self.figures["drawn box: F1"].append(_f1([(image, drawn)], {label}))
        self.figures["detect, flagged: good box"].append(_flagged(drawn, "examples[0]"))
        if blank := self._background(image):
            alone = self._detect(image, examples=[{"label": label, "box": blank}])
            mixed = self._detect(image, examples=[{"label": label, "box": each} for each in (blank, box)])
            self.figures["detect, flagged: background alone"].append(_flagged(alone, "examples[0]"))
            self.figures["detect, flagged: background beside a good box"].append(_flagged(mixed, "examples[0]"))

    def clicks_in_a_mosaic(self, images: Sequence[LabelledImage]) -> None:
        mosaic, boxes = Image.new("RGB", MOSAIC_WH), []
        corners = [(x, y) for x in range(0, MOSAIC_WH[0], CELL) for y in range(0, MOSAIC_WH[1], CELL)]
        for number, corner in enumerate(corners):
            image = images[number % len(images)]
            mosaic.paste(image.pixels().resize((CELL, CELL)), corner)
            boxes.append(self._random.choice(image.unit_boxes_M4) * CELL + corner * 2)
        mosaic.save(file := io.BytesIO(), "JPEG", quality=90)
        for box in self._random.choice(boxes, MOSAIC_CLICKS, replace=False):
            fields = {"image": base64.b64encode(file.getvalue()).decode(), "clicks": [{"point": self._aim(box)}]}
            reply = self._client.put(SET, json={"images": [fields]})
            overlap = 0 if _found_nothing(reply) else _overlap(reply.json()["examples"][0]["box"], box)
            self.figures["click in 12 megapixels: IoU"].append(overlap)
            self.figures["click in 12 megapixels: IoU > 0.5"].append(overlap > 0.5)

    def prompt_set(self, shots: Sequence[LabelledImage], tests: Sequence[LabelledImage]) -> None:
        self._call("PUT", SET, images=[_drawn_on(image, self._some_boxes(image)) for image in shots])
        labels = {label for image in shots for label in image.labels}
        for image in tests:
            good = self._some_boxes(image)
            flagged = self._try_adding(image, good)
            self.figures["set, flagged: good box"] += [_flagged(flagged, f"examples[{i}]") for i in range(len(good))]
            bad = {"background": good[0] | {"box": blank}} if (blank := self._background(image)) else {}
            if others := sorted(labels - {good[0]["label"]}):
                bad["swapped label"] = good[0] | {"label": self._random.choice(others)}
            for kind, example in bad.items():
                self.figures[f"set, flagged: {kind}"].append(
                    _flagged(self._try_adding(image, [example]), "examples[0]")
                )

        suggested = self._call("POST", f"{SET}/thresholds/suggest")["thresholds"]
        for name, thresholds in (("default", {}), ("suggested", suggested)):
            self._call("PUT", f"{SET}/thresholds", thresholds=thresholds)
            replies = [(image, self._detect(image, prompt_set="benchmark")) for image in tests]
            self.figures[f"set, F1 at the {name} threshold"].append(_f1(replies, labels))
        self._client.delete(SET).raise_for_status()

    def _try_adding(self, image: LabelledImage, examples: list[dict[str, Any]]) -> dict[str, Any]:
        reply = self._call("POST", f"{SET}/examples", images=[_drawn_on(image, examples)])
        for example in reply["examples"][-len(examples) :]:
            self._call("DELETE", f"{SET}/examples/{example['id']}")
        return reply

    def _some_boxes(self, image: LabelledImage) -> list[dict[str, Any]]:
        return [
            {"label": label, "box": box.tolist()}
            for label in image.classes
            for box in self._random.permutation(image.boxes_M4[np.array(image.labels) == label])[:BOXES_PER_CLASS]
        ]

    def _aim(self, box: Any) -> list[float]:
        """Off the centre by a tenth of the box's sides, as a standard deviation, and by a quarter at most."""
        share_2 = 0.5 + self._random.normal(0, 0.1, 2).clip(-0.25, 0.25)
        return (box[:2] + share_2 * np.subtract(box[2:], box[:2])).tolist()

    def _background(self, image: LabelledImage) -> list[float] | None:
        """A box at random that touches no labelled object. It may hold an unlabelled one."""
        size_2 = np.array([image.width, image.height])
        sides_2 = np.minimum(image.boxes_M4[0, 2:] - image.boxes_M4[0, :2], size_2 / 4)
        corners_N2 = self._random.random((200, 2)) * (size_2 - sides_2)
        boxes_N4 = np.concatenate([corners_N2, corners_N2 + sides_2], 1)
        return next(iter(boxes_N4[~intersections(boxes_N4, image.boxes_M4).any(1)].tolist()), None)

    def _detect(self, image: LabelledImage, **fields: object) -> dict[str, Any]:
        reply = self._client.post("/v1/detect", json=_drawn_on(image, []) | fields)
        return {"detections": [], "click_boxes": []} if _found_nothing(reply) else reply.json()

    def _call(self, method: str, url: str, **fields: object) -> dict[str, Any]:
        return self._client.request(method, url, json=fields).raise_for_status().json()


def _drawn_on(image: LabelledImage, examples: list[dict[str, Any]]) -> dict[str, Any]:
    return {"image": base64.b64encode(image.path.read_bytes()).decode(), "examples": examples}


def _found_nothing(reply: httpx.Response) -> bool:
    """Whether a click was refused. Any other error is raised."""
    if reply.status_code == 422 and "no object was found" in reply.text:
        return True
    reply.raise_for_status()
    return False


def _flagged(reply: dict[str, Any], field: str) -> bool:
    return any(field in warning for warning in reply["warnings"])


def _overlap(a: Any, b: Any) -> float:
    return float(iou(np.array([a]), np.array([b]))[0, 0])


def _f1(replies: Sequence[tuple[LabelledImage, dict[str, Any]]], labels: set[str]) -> float:
    """At an IoU of 0.5, over the objects that have these labels."""
    hits = total = 0
    for image, reply in replies:
        free_M = np.isin(image.labels, list(labels))
        total += free_M.sum() + len(reply["detections"])
        for found in reply["detections"]:
            open_M = free_M & (np.array(image.labels) == found["label"])
            overlap_M = iou(image.boxes_M4, np.array([found["box"]]))[:, 0] * open_M
            if overlap_M.max() > 0.5:
                hits, free_M[overlap_M.argmax()] = hits + 1, False
    return 2 * hits / total


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("url")
    parser.add_argument("labels", type=Path, nargs="+")
    arguments = parser.parse_args()
    by_set: list[Figures] = []
    with httpx.Client(base_url=arguments.url, timeout=600, trust_env=False) as client:
        for labels in arguments.labels:
            images = [image for image in read_labels(labels, decode=False).images[1::2] if image.labels]
            shots, tests, trials = images[:SHOTS], images[SHOTS : SHOTS + TRIALS], Trials(client)
            for image in tests:
                trials.clicks(image)
            trials.clicks_in_a_mosaic(images)
            trials.prompt_set(shots, tests)
            by_set.append(trials.figures)
    print("| | all | trials |", " | ".join(labels.parent.name for labels in arguments.labels), "|")
    for name in dict.fromkeys(name for figures in by_set for name in figures):
        pooled = [value for figures in by_set for value in figures[name]]
        cells = [f"{np.mean(figures[name]):.2f}" if figures[name] else "" for figures in by_set]
        print(f"| {name} | {np.mean(pooled):.3f} | {len(pooled)} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
