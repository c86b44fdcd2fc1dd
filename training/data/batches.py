"""The batch of each step.

Every random choice is a function of the seed, the step and the image's place in the batch of all ranks. So a resumed
run needs no sampler state, and the number of ranks and of workers does not change what is drawn.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from lookalike.models.detr_vip.input_size import input_size_wh
from lookalike.training.config import TrainingConfig
from lookalike.training.data.augmentation import View, random_view
from lookalike.training.data.corpus import Corpus
from lookalike.training.data.windows import enlargement, window_view

PADDING_BOX = 0.5
"""Every value of a box that only pads. It has an area, so that nothing computed from it is NaN."""
MOST_EMPTY_SHARE = 0.5


class Stream(IntEnum):
    """Keeps the generators of different choices apart."""

    EPOCH, STEP, VIEW, IMAGE, DROPOUT = range(5)


def generator(seed: int, stream: Stream, *keys: int) -> np.random.Generator:
    return np.random.default_rng([seed, stream, *keys])


class Images(NamedTuple):
    rgb_BHW3: Tensor
    boxes_BM4: Tensor
    classes_BM: Tensor
    examples_BGN4: Tensor
    """Some of the boxes of each class of the image."""
    example_valid_BGN: Tensor
    group_classes_BG: Tensor
    text_classes_BK: Tensor
    """The image's classes, then absent ones."""
    promptable_BC: Tensor
    """The classes whose objects in the image are all in `boxes_BM4`."""
    same_image_B: Tensor
    keep_semantic_B: Tensor
    force_open_B: Tensor
    noise_seed_B: Tensor


class Batch(NamedTuple):
    images: Images
    text_mode: bool
    grounding: bool

    def to(self, device: torch.device) -> Batch:
        return self._replace(images=Images(*(tensor.to(device, non_blocking=True) for tensor in self.images)))


class Batches(Dataset[Batch]):
    """One rank's part of each step. A step is wholly detection or wholly grounding, on all ranks."""

    def __init__(self, corpus: Corpus, config: TrainingConfig, rank: int = 0, ranks: int = 1) -> None:
        self.corpus, self.config, self.network = corpus, config, config.network_config()
        self.places = range(rank * config.batch_size, (rank + 1) * config.batch_size)
        self.groups_per_step = ranks * config.batch_size // config.prompting.images_per_class
        self.steps_per_epoch = sum(math.ceil(len(pool) / self.groups_per_step) for pool in corpus.pools.values())
        width, height = np.median([(image.width, image.height) for image in corpus.images], 0)
        self.served_wh = input_size_wh(int(width), int(height), self.network)
        self._planned_epoch: int | None = None
        self._plan: list[np.ndarray] = []

    def __len__(self) -> int:
        return self.config.steps or self.config.epochs * self.steps_per_epoch

    def __getitem__(self, step: int) -> Batch:
        rng = self.generator(Stream.STEP, step)
        text_mode = rng.random() < self.config.prompting.text_share
        scales, aspects = self.config.augmentation.scales, self.config.augmentation.aspects
        size_wh = self.size_wh(rng.choice(scales), rng.choice(aspects) if aspects else None)
        indices = [index for first in self._first_images(step) for index in self._group(first, rng)]
        items = [self._item(indices, size_wh, step, at) for at in self.places]
        fills = {"boxes_BM4": PADDING_BOX, "examples_BGN4": PADDING_BOX, "example_valid_BGN": False}
        images = Images(**{name: _stack([item[name] for item in items], fills.get(name, -1)) for name in items[0]})
        if rng.random() < self.config.augmentation.recolour:
            images = images._replace(rgb_BHW3=images.rgb_BHW3[..., rng.permutation(3)])
        return Batch(images, text_mode, self.corpus.sets[self.corpus.set_of[indices[0]]].kind == "grounding")

    def generator(self, stream: Stream, *keys: int) -> np.random.Generator:
        return generator(self.config.seed, stream, *keys)

    def size_wh(self, scale: float, aspect: float | None = None) -> tuple[int, int]:
        """The network takes no padding, so the images of a step have one shape: by default, the median image's."""
        step, area = self.network.size_step, math.prod(self.served_wh)
        sides = self.served_wh if aspect is None else (math.sqrt(area * aspect), math.sqrt(area / aspect))
        width, height = (math.ceil(scale * side / step) * step for side in sides)
        return width, height

    def _first_images(self, step: int) -> list[int]:
        epoch, position = divmod(step, self.steps_per_epoch)
        if epoch != self._planned_epoch:
            rng, size, plan = self.generator(Stream.EPOCH, epoch), self.groups_per_step, list[np.ndarray]()
            for pool in self.corpus.pools.values():
                plan += list(np.resize(rng.permutation(pool), (math.ceil(len(pool) / size), size)))
            self._planned_epoch, self._plan = epoch, [plan[index] for index in rng.permutation(len(plan))]
        return self._plan[position].tolist()

    def _group(self, first: int, rng: np.random.Generator) -> list[int]:
        """An image, and others that share one of its classes or are empty."""
        count, classes = self.config.prompting.images_per_class - 1, self.corpus.images[first].classes
        holders = self.corpus.holders[self.corpus.set_of[first], classes[rng.integers(len(classes))]]
        drawn = [holders[at] for at in rng.choice(len(holders), min(count + 1, len(holders)), replace=False)]
        others_N = np.resize([index for index in drawn if index != first] or [first], count)
        if empty := self.corpus.empty.get(set_index := self.corpus.set_of[first]):
            share = min(len(empty) / len(self.corpus.sets[set_index].images), MOST_EMPTY_SHARE)
            others_N = np.where(rng.random(count) < share, rng.choice(empty, count), others_N)
        return [first, *others_N.tolist()]

    def _item(self, indices: list[int], size_wh: tuple[int, int], step: int, place: int) -> dict[str, np.ndarray]:
        """One image's row of each field of `Images`."""
        index, prompting, rng = indices[place], self.config.prompting, self.generator(Stream.IMAGE, step, place)
        rgb_HW3, boxes_M4, labels = self._view(indices, size_wh, place, rng)
        classes_M = np.array([self.corpus.class_id[label] for label in labels], int)

        present = rng.permutation(np.unique(classes_M))
        promptable_C = self._promptable(index, present, rng)
        absent = np.setdiff1d(np.flatnonzero(self.corpus.negative_texts(index)), present)
        present, kept = present[promptable_C[present]], rng.permutation(np.flatnonzero(promptable_C[classes_M]))
        boxes_M4, classes_M = boxes_M4[kept], classes_M[kept]

        examples = [boxes_M4[classes_M == class_id][: prompting.most_examples] for class_id in present]
        examples = [boxes_N4[: rng.integers(len(boxes_N4)) + 1] for boxes_N4 in examples]
        negatives = rng.permutation(absent)[: max(prompting.text_prompts - len(present), 0)]
        if place % prompting.images_per_class and rng.random() < prompting.absent_share:
            promptable_C[present], boxes_M4, classes_M = False, boxes_M4[:0], classes_M[:0]  # it still gives examples
        valid = [np.ones(len(boxes_N4), bool) for boxes_N4 in examples]
        return {
            "rgb_BHW3": rgb_HW3,
            "boxes_BM4": boxes_M4,
            "classes_BM": classes_M,
            "examples_BGN4": _stack(examples, PADDING_BOX).numpy() if examples else boxes_M4.reshape(0, 0, 4),
            "example_valid_BGN": _stack(valid, False).numpy() if examples else np.zeros((0, 0), bool),
            "group_classes_BG": present,
            "text_classes_BK": np.concatenate([present, negatives]),
            "promptable_BC": promptable_C,
            "same_image_B": np.array(rng.random() < prompting.same_image_share and len(classes_M) > 0),
            "keep_semantic_B": np.array(rng.random() >= prompting.drop_sense),
            "force_open_B": np.array(rng.random() < prompting.force_open),
            "noise_seed_B": np.array(rng.integers(2**31)),
        }

    def _view(self, indices: list[int], size_wh: tuple[int, int], place: int, rng: np.random.Generator) -> View:
        """The step's first image decides whether all are seen through windows, since they must have one size."""
        config = self.config.augmentation
        first, image = self.corpus.images[indices[0]], self.corpus.images[indices[place]]

        def one_of_the_views(times: int) -> np.random.Generator:
            views = config.views and config.views * times
            return self.generator(Stream.VIEW, indices[place], int(rng.integers(views))) if views else rng

        if not config.window_pixels or enlargement(first, self.network) == 1:
            return random_view(image, size_wh, config, one_of_the_views(1))
        side = math.ceil(config.window_pixels / self.network.size_step) * self.network.size_step
        window_wh = min(side, size_wh[0]), min(side, size_wh[1])
        zoom = enlargement(image if image.labels else first, self.network)
        view_rng = one_of_the_views(round(zoom**2 * math.prod(size_wh) / math.prod(window_wh)))
        leads_a_group = not place % self.config.prompting.images_per_class
        return window_view(image, window_wh, zoom, config, self.network, view_rng, needs_box=leads_a_group)

    def _promptable(self, index: int, present: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """[C]: the classes that an image may be prompted with, among them always the first of `present`."""
        prompting, foreign_C = self.config.prompting, self.corpus.foreign_classes(index)
        if len(present) and rng.random() < prompting.one_class_share:
            return np.arange(len(foreign_C)) == present[0]
        foreign_C &= rng.random(len(foreign_C)) < prompting.foreign_class
        promptable_C = self.corpus.judged_classes(index) | foreign_C
        promptable_C[present[1:][rng.random(len(present[1:])) < prompting.drop_class]] = False
        return promptable_C


def _stack(arrays: Sequence[np.ndarray], fill: float) -> Tensor:
    """Pads each axis to its longest."""
    shape = tuple(map(max, zip(*(array.shape for array in arrays), strict=True)))
    padded = [
        array
        if array.shape == shape
        else np.pad(array, [(0, gap) for gap in np.subtract(shape, array.shape)], constant_values=fill)
        for array in arrays
    ]
    return default_collate(padded)
