"""Clicks, negative examples, warnings about examples and suggested thresholds, measured on a running service.

    python benchmarks/prompts.py URL [LABELS...] [--look-alikes LABELS WANTED OTHER]...

Each LABELS is a COCO file with its pictures in images/ beside it. Every second picture is used, from the second, which
leaves the others for choosing constants. The first 8 of those make a prompt set and the next 12 test it.
WANTED and OTHER are words in the names of two kinds of object, such as "white" and "black".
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

from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.sources import read_labels
from lookalike.models.overlap import intersections, iou

SHOTS, TRIALS, BOXES_PER_CLASS = 8, 12, 3
MOSAIC_WH, CELL, MOSAIC_CLICKS = (4000, 3000), 500, 8
SET = "/v1/prompt-sets/benchmark"

Figures = dict[str, list[float]]
Marking = dict[str, Any] | None
"""The fields of a look-alike's example, or None to leave it out."""

NEGATIVE, OWN_CLASS = {"label": "wanted", "negative": True}, {"label": "other"}
SET_WAYS = {"no negative": None, "negatives": NEGATIVE, "a class of their own": OWN_CLASS}
DRAWN_WAYS = {
    "no negative": (0, None),
    "1 negative": (1, NEGATIVE),
    "3 negatives": (3, NEGATIVE),
    "3 as a class of their own": (3, OWN_CLASS),
}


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

    def look_alikes(self, shots: Sequence[LabelledImage], tests: Sequence[LabelledImage], words: Sequence[str]) -> None:
        """Objects that were given as examples are not counted."""
        drawn = [(image, self._some_rows(image, words)) for image in shots]
        for name, marked in SET_WAYS.items():
            images = [_drawn_on(image, _marked(image, *rows, marked)) for image, rows in drawn]
            self._call("PUT", f"{SET} {name}", images=[each for each in images if each["examples"]])
        for image in tests:
            wanted, others = self._some_rows(image, words)
            replies = {f"set, {name}": self._detect(image, prompt_set=f"benchmark {name}") for name in SET_WAYS}
            for name, (count, marked) in DRAWN_WAYS.items() if wanted and others else ():
                replies[f"drawn, {name}"] = self._detect(image, examples=_marked(image, wanted, others[:count], marked))
            for name, reply in replies.items():
                boxes_N4 = np.reshape([x["box"] for x in reply["detections"] if x["label"] == "wanted"], (-1, 4))
                found_M = (iou(image.boxes_M4, boxes_N4) > 0.5).any(1)
                given = wanted + others if name.startswith("drawn") else []
                for kind, word in zip(("wanted objects", "look-alikes"), words, strict=True):
                    rows = [row for row in _rows_of(image, word) if row not in given]
                    self.figures[f"{name}: {kind} returned"] += found_M[rows].tolist()
        for name in SET_WAYS:
            self._client.delete(f"{SET} {name}").raise_for_status()

    def _some_rows(self, image: LabelledImage, words: Sequence[str]) -> list[list[int]]:
        return [self._random.permutation(_rows_of(image, word))[:BOXES_PER_CLASS].tolist() for word in words]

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


def _rows_of(image: LabelledImage, word: str) -> list[int]:
    return [row for row, label in enumerate(image.labels) if word in label.split()]


def _marked(image: LabelledImage, wanted: list[int], others: list[int], marked: Marking) -> list[dict[str, Any]]:
    examples = [{"label": "wanted", "box": box} for box in image.boxes_M4[wanted].tolist()]
    return examples + [{"box": box, **marked} for box in image.boxes_M4[others].tolist() if marked]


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


def _pictures(labels: Path) -> list[LabelledImage]:
    return [image for image in read_labels(labels, decode=False).images[1::2] if image.labels]


def _print_table(by_set: dict[str, Figures]) -> None:
    print("| | all | trials |", " | ".join(by_set), "|")
    for name in dict.fromkeys(name for figures in by_set.values() for name in figures):
        pooled = [value for figures in by_set.values() for value in figures[name]]
        cells = [f"{np.mean(each[name]):.2f} of {len(each[name])}" if each[name] else "" for each in by_set.values()]
        print(f"| {name} | {np.mean(pooled):.3f} | {len(pooled)} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("url")
    parser.add_argument("labels", type=Path, nargs="*")
    parser.add_argument("--look-alikes", nargs=3, action="append", default=[])
    arguments = parser.parse_args()
    by_set: dict[str, Figures] = {}
    with httpx.Client(base_url=arguments.url, timeout=600, trust_env=False) as client:
        for labels, *words in arguments.look_alikes:
            images, trials = _pictures(Path(labels)), Trials(client)
            trials.look_alikes(images[:SHOTS], images[SHOTS : SHOTS + TRIALS], words)
            by_set[" among ".join(words)] = trials.figures
        for labels in arguments.labels:
            images, trials = _pictures(labels), Trials(client)
            shots, tests = images[:SHOTS], images[SHOTS : SHOTS + TRIALS]
            for image in tests:
                trials.clicks(image)
            trials.clicks_in_a_mosaic(images)
            trials.prompt_set(shots, tests)
            by_set[labels.parent.name] = trials.figures
    _print_table(by_set)


if __name__ == "__main__":
    main()
