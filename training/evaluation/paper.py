"""The paper's protocols on the bare network: Visual-G, with examples from other images, and Visual-I."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from lookalike.datasets.labels import LabelledImage, LabelledSet
from lookalike.models.boxes import cxcywh_to_xyxy
from lookalike.models.detr_vip.config import SIZE_WIDTH
from lookalike.models.detr_vip.input_size import input_size_wh
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.tensors import ImageFeatures
from lookalike.training.config import Precision
from lookalike.training.data.augmentation import View, plain_view
from lookalike.training.devices import local_device, mixed_precision
from lookalike.training.evaluation.average_precision import DETECTION, average_precision
from lookalike.training.evaluation.similarity import iisr
from lookalike.training.tower_cache import TowerCache

DETECTIONS_PER_IMAGE = 300

log = logging.getLogger(__name__)


class Results(NamedTuple):
    precision: dict[str, dict[str, float]]
    """By protocol, and then by measure."""
    prompts: dict[str, dict[str, np.ndarray]]
    """The support set's prompts, by part ("semantic" and perhaps "appearance") and then by class."""

    @property
    def iisr(self) -> dict[str, float | None]:
        return {part: iisr(list(by_class.values())) for part, by_class in self.prompts.items()}


class Evaluator:
    def __init__(self, model: DetrVip, precision: Precision = "auto", cache: TowerCache | None = None) -> None:
        self.device, self.precision, self.cache = local_device(), precision, cache or TowerCache(0)
        self.model = model.to(self.device).eval()

    @torch.no_grad()
    def run(self, support: LabelledSet, test: LabelledSet, shots: Sequence[int], seed: int = 0) -> Results:
        scored = {label for image in test.images for label in image.labels}
        found: dict[str, list[np.ndarray]] = defaultdict(list)
        with mixed_precision(self.device, self.precision):
            prompts = self._support_prompts(support, scored, max(shots), np.random.default_rng([seed, 0]))
            generic = {f"Visual-G, {count}-shot": _prototypes(prompts, count) for count in shots}
            rng, ids = np.random.default_rng([seed, 1]), {name: index for index, name in enumerate(test.classes)}
            for index, image in enumerate(tqdm(test.images, "Detecting", leave=False, disable=None)):
                view, features = self._see(image)
                own = {name: self._prompt(features, rng.choice(_boxes_of(view, name), 1)) for name in image.classes}
                for protocol, listed in (generic | {"Visual-I": own}).items():
                    if listed:
                        detections = self._detect(features, torch.stack(list(listed.values())), image)
                        detections["label"] = np.array([ids[name] for name in listed])[detections["label"]]
                        detections["image"] = index
                        found[protocol].append(detections)

        width, parts = self.model.config.width, dict[str, dict[str, np.ndarray]]()
        for part, columns in [("semantic", slice(width)), ("appearance", slice(width, -SIZE_WIDTH))]:
            if part == "semantic" or self.model.config.compact:
                parts[part] = {name: prompts_NE[:, columns].cpu().numpy() for name, prompts_NE in prompts.items()}
        return Results({name: average_precision(test, np.concatenate(each)) for name, each in found.items()}, parts)

    def _support_prompts(
        self, support: LabelledSet, classes: set[str], most: int, rng: np.random.Generator
    ) -> dict[str, Tensor]:
        """[N, E] for each class: a prompt from all its boxes, in each of up to `most` random images."""
        prompts: dict[str, list[Tensor]] = {name: [] for name in sorted(classes)}
        for index in tqdm(rng.permutation(len(support.images)), "Encoding examples", leave=False, disable=None):
            image = support.images[index]
            if wanted := [name for name in image.classes if name in classes and len(prompts[name]) < most]:
                view, features = self._see(image)
                for name in wanted:
                    prompts[name].append(self._prompt(features, _boxes_of(view, name)))
        lacking = [name for name, each in prompts.items() if not each]
        if len(lacking) == len(prompts):
            raise ValueError(f"{support.source} has no example of any class being scored, such as {lacking[0]!r}")
        if lacking:
            log.warning("%d classes have no example and score 0 in Visual-G, such as %s", len(lacking), lacking[:5])
        return {name: torch.stack(each) for name, each in prompts.items() if each}

    def _see(self, image: LabelledImage) -> tuple[View, ImageFeatures]:
        view = plain_view(image, input_size_wh(image.width, image.height, self.model.config))
        return view, self.cache.encode_image(self.model, torch.from_numpy(view.rgb_HW3)[None].to(self.device))

    def _prompt(self, features: ImageFeatures, boxes_N4: np.ndarray) -> Tensor:
        boxes_11N4 = torch.from_numpy(boxes_N4)[None, None].to(self.device)
        return self.model.encode_prompts(features, boxes_11N4, torch.ones_like(boxes_11N4[..., 0]).bool())[0, 0]

    def _detect(self, features: ImageFeatures, prompts_KE: Tensor, image: LabelledImage) -> np.ndarray:
        """The best pairs of a query and a prompt, labelled with the prompt's index."""
        valid_1K = torch.ones_like(prompts_KE[None, :, 0]).bool()
        prediction = self.model.detect(features, prompts_KE[None], valid_1K).layers[-1]
        logits, pair = prediction.logits_BQK.flatten().topk(min(DETECTIONS_PER_IMAGE, prediction.logits_BQK.numel()))
        unit_boxes = cxcywh_to_xyxy(prediction.boxes_BQ4[0, pair // len(prompts_KE)]).clamp(0, 1)
        detections = np.zeros(len(pair), DETECTION)
        detections["label"] = (pair % len(prompts_KE)).cpu().numpy()
        detections["score"] = logits.sigmoid().cpu().numpy()
        detections["box"] = unit_boxes.cpu().numpy() * ([image.width, image.height] * 2)
        return detections


def _boxes_of(view: View, name: str) -> np.ndarray:
    return view.boxes_M4[[label == name for label in view.labels]]


def _prototypes(prompts: dict[str, Tensor], shots: int) -> dict[str, Tensor]:
    """Without the sizes, which only mean something in the examples' own images."""
    return {name: F.pad(each[:shots, :-SIZE_WIDTH].mean(0), (0, SIZE_WIDTH)) for name, each in prompts.items()}
