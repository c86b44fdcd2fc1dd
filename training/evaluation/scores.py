"""The service's answers as figures. All but the thresholds and the times are in percent."""

from collections import Counter
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from lookalike.datasets.labels import LabelledSet
from lookalike.training.evaluation.average_precision import average_precision, best_of_each, most_per_class
from lookalike.training.evaluation.matching import Judged, judge
from lookalike.training.evaluation.served import Answers

CLASSES_PER_IMAGE = 3
"""AP takes an image's best detections: this many times as many as it takes of one class."""
HEADLINE = {
    "visual_g": "Visual-G AP",
    "others": "Others AP",
    "f1": "F1",
    "count_error": "Count error, %",
    "seconds_per_image": "Seconds an image",
}
MOST_CONFUSED = 10


class ClassScores(BaseModel):
    """With the prompt set."""

    objects: int
    f1: float
    best_threshold: float | None
    best_f1: float | None


class Confusion(BaseModel):
    label: str
    taken_for: str
    count: int


class Scores(BaseModel):
    format_version: Literal[1] = 1
    protocol: Literal["served"] = "served"
    images: int
    visual_g: float
    others: float | None
    """None if no image has a second object of a class."""
    f1: float
    count_error: float
    seconds_per_image: float
    threshold: float
    classes: dict[str, ClassScores]
    confusions: list[Confusion]
    """The commonest first."""

    @classmethod
    def of(cls, answers: Answers) -> Self:
        truth, names = answers.truth, answers.truth.classes
        objects = Counter(label for image in truth.images for label in image.labels)
        threshold_C = np.array([answers.thresholds.get(name, answers.threshold) for name in names], np.float32)
        judged = judge(truth, answers.generic)
        shown = judged.select(judged.detections["score"] >= threshold_C[judged.detections["label"]])
        most = CLASSES_PER_IMAGE * most_per_class(truth)
        return cls(
            images=len(truth.images),
            visual_g=average_precision(truth, best_of_each("image", answers.generic, most))["AP"],
            others=average_precision(truth, best_of_each("image", answers.interactive, most), skip_first=True).get(
                "AP"
            ),
            f1=shown.f1(objects.total()),
            count_error=count_error(truth, answers.interactive[answers.interactive["score"] >= answers.threshold]),
            seconds_per_image=answers.seconds,
            threshold=answers.threshold,
            classes={
                name: _class_scores(judged, shown, label, objects[name])
                for label, name in enumerate(names)
                if name in objects
            },
            confusions=[
                Confusion(label=names[true], taken_for=names[found], count=count)
                for (true, found), count in shown.confusions().most_common()
            ],
        )

    def as_text(self) -> str:
        width = max(map(len, ["Class", *self.classes]))
        rows = [headline({"": self}), "", f"{'Class':{width}}  Objects      F1  Best threshold  F1 there"]
        for name, each in self.classes.items():
            best = f"{_figure(each.best_threshold, 2):>14}  {_figure(each.best_f1):>8}"
            rows.append(f"{name:{width}}  {each.objects:7}  {each.f1:6.1f}  {best}")
        if self.confusions:
            rows += ["", "Most confused"]
            rows += [f"{x.count:6} x {x.label} taken for {x.taken_for}" for x in self.confusions[:MOST_CONFUSED]]
        return "\n".join(rows)


def headline(columns: dict[str, Scores]) -> str:
    """The main figures, side by side under their titles."""
    rows = [" " * 16 + "".join(f"{title:>8}" for title in columns)] if any(columns) else []
    for field, name in HEADLINE.items():
        rows.append(f"{name:16}" + "".join(f"{_figure(getattr(each, field)):>8}" for each in columns.values()))
    return "\n".join(rows)


def count_error(truth: LabelledSet, detections: np.ndarray) -> float:
    """The summed absolute error of each class's count in each image that holds it, over the summed true count."""
    ids = {name: index for index, name in enumerate(truth.classes)}
    true = Counter((index, ids[name]) for index, image in enumerate(truth.images) for name in image.labels)
    found = Counter(detections[["image", "label"]].tolist())
    return 100 * sum(abs(found[key] - count) for key, count in true.items()) / true.total()


def _class_scores(judged: Judged, shown: Judged, label: int, objects: int) -> ClassScores:
    threshold, best_f1 = judged.select(judged.detections["label"] == label).best_threshold(objects) or (None, None)
    f1 = shown.select(shown.detections["label"] == label).f1(objects)
    return ClassScores(objects=objects, f1=f1, best_threshold=threshold, best_f1=best_f1)


def _figure(value: float | None, decimals: int = 1) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"
