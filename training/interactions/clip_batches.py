"""The batches of the paper's design: augmented pixels, true pairs, and the step's classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageOps
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from lookalike.models.inp_cc.clip_inputs import cropped, squashed
from lookalike.models.inp_cc.config import ClipDesign
from lookalike.training.data.batches import Stream, generator
from lookalike.training.interactions.calibration import LabelSets
from lookalike.training.interactions.config import Augmentation
from lookalike.training.interactions.corpus import InteractionCorpus, Schedule
from lookalike.training.interactions.labels import InteractionImage
from lookalike.training.ranks import rank

CROP_ATTEMPTS = 10


class ClipBatch(NamedTuple):
    squashed_BHW3: Tensor
    cropped_BHW3: Tensor
    """Not augmented: it gives the fingerprint."""
    boxes_BM24: Tensor
    """(cx, cy, w, h) of each true person and object. A pair with two verbs is there twice."""
    class_BM: Tensor
    """Indices into `classes_C`, and -1 for padding."""
    classes_C: Tensor
    """Indices into the corpus's classes."""

    def to(self, device: torch.device) -> ClipBatch:
        return ClipBatch(*(tensor.to(device, non_blocking=True) for tensor in self))


class ClipBatches(Dataset[ClipBatch]):
    def __init__(self, corpus: InteractionCorpus, design: ClipDesign) -> None:
        self._config, self._design, self._rank = corpus.config, design, rank()
        self._images = [image for image in corpus.images if image.classes]
        self._schedule = Schedule(corpus.config, len(self._images))
        self._index = {each: index for index, each in enumerate(corpus.classes)}
        self._label_sets = LabelSets(corpus.classes, corpus.config.calibration)

    def __len__(self) -> int:
        return self._schedule.steps

    def __getitem__(self, step: int) -> ClipBatch:
        rng, views, plain, boxes, true = generator(self._config.seed, Stream.STEP, step, self._rank), [], [], [], []
        for image in (self._images[index] for index in self._schedule.images(step)):
            pixels = image.image.pixels()
            view, boxes_M24, rows = augmented(image, pixels, self._config.augmentation, rng)
            views.append(squashed(view, self._design))
            plain.append(cropped(pixels, self._design))
            boxes.append(torch.from_numpy(boxes_M24))
            true.append([self._index[image.classes[row]] for row in rows])
        classes = self._label_sets.draw([each for own in true for each in own], rng)
        return ClipBatch(
            torch.from_numpy(np.stack(views)),
            torch.from_numpy(np.stack(plain)),
            pad_sequence(boxes, batch_first=True, padding_value=0.5),
            pad_sequence([torch.tensor([classes.index(each) for each in own]) for own in true], True, -1),
            torch.tensor(classes),
        )


def augmented(
    image: InteractionImage, pixels: Image.Image, config: Augmentation, rng: np.random.Generator
) -> tuple[Image.Image, np.ndarray, Sequence[int]]:
    """A view, the (cx, cy, w, h) of the pairs that keep both boxes in it, and their indices. There is at least one."""
    corners_M222, rows = image.boxes_M24.reshape(-1, 2, 2, 2), np.arange(len(image.classes))
    for _ in range(CROP_ATTEMPTS if rng.random() < config.crop else 0):
        corner_2 = rng.uniform(0, 1 - config.crop_side, 2)
        inside_M222 = ((corners_M222 - corner_2) / config.crop_side).clip(0, 1)
        if (visible_M := (inside_M222[:, :, 1] > inside_M222[:, :, 0]).all((1, 2))).any():
            left, top, right, bottom = np.concatenate([corner_2, corner_2 + config.crop_side]) * (pixels.size * 2)
            pixels, corners_M222, rows = (
                pixels.crop((left, top, right, bottom)),
                inside_M222[visible_M],
                rows[visible_M],
            )
            break
    low, high = corners_M222[:, :, 0], corners_M222[:, :, 1]
    boxes_M24 = np.concatenate([(low + high) / 2, high - low], -1, dtype=np.float32)
    if rng.random() < config.flip:
        pixels, boxes_M24[..., 0] = ImageOps.mirror(pixels), 1 - boxes_M24[..., 0]
    for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        pixels = change(pixels).enhance(1 + rng.uniform(-config.colour, config.colour))
    return pixels, boxes_M24, rows.tolist()
