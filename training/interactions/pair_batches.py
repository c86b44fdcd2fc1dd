"""The batches of the `small` design: the detector's pairs in each image, with what is true of them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset
from tqdm import tqdm

from lookalike.datasets.cache import cached_array
from lookalike.models.inp_cc.config import Vocabulary
from lookalike.models.inp_cc.pair_inputs import PairInputs, pair_boxes, pair_inputs, possible_pairs
from lookalike.models.inp_cc.scene import Proposals, scene_of
from lookalike.models.inp_cc.suppression import pair_overlap
from lookalike.service.detection.detector import Detector
from lookalike.service.interactions.proposals import propose_boxes
from lookalike.training.data.batches import Stream, generator
from lookalike.training.interactions.average_precision import HIT_IOU
from lookalike.training.interactions.calibration import LabelSets
from lookalike.training.interactions.corpus import InteractionCorpus, Schedule
from lookalike.training.interactions.labels import InteractionImage
from lookalike.training.interactions.prototypes import Prototypes
from lookalike.training.ranks import rank

LIKELIEST_PAIRS, OTHER_PAIRS = 48, 16
"""Of an image's false pairs, a step takes those that the detector is surest of, and a sample of the rest."""


class Truth(NamedTuple):
    overlap_P: np.ndarray
    """With the closest true pair."""
    object_P: np.ndarray
    """That pair's object, or -1 if it is too far to count."""
    verbs_PV: np.ndarray
    weight_P: np.ndarray
    """In the confidence loss. 0 for padding, and for the true boxes themselves, which no detector would give."""


class PairBatch(NamedTuple):
    inputs: list[Tensor]
    """`PairInputs`, stacked."""
    truth: list[Tensor]
    """`Truth`, stacked."""
    classes_C2: Tensor
    """The step's label set, as indices of a verb and an object."""

    def to(self, device: torch.device) -> PairBatch:
        inputs, truth = ([tensor.to(device) for tensor in part] for part in (self.inputs, self.truth))
        return PairBatch(inputs, truth, self.classes_C2.to(device))


def proposals_by_image(
    images: Sequence[InteractionImage], detector: Detector, prototypes: Prototypes
) -> Iterator[Proposals]:
    """The detector's passes are most of a run's time, so they are kept between runs."""

    def compute(file: bytes) -> np.ndarray:
        maps = detector.images.encode(file).maps
        proposals = propose_boxes(
            detector.engine, maps, prototypes.prompts_KE, prototypes.look_basis, people_given=True
        )
        kinds = ("f4", "f2", "f2")
        return np.array(
            tuple(proposals), [(n, k, x.shape) for n, k, x in zip(Proposals._fields, kinds, proposals, strict=True)]
        )

    model = [detector.fingerprint, *(hashlib.sha256(x.tobytes()).hexdigest() for x in prototypes[1:3])]
    for each in tqdm(images, "Finding people and objects", leave=False, disable=None):
        file = each.image.path.read_bytes()
        record = cached_array("proposals", [model, hashlib.sha256(file).hexdigest()], partial(compute, file))
        yield Proposals(*(record[name].astype(np.float32) for name in Proposals._fields))


def labelled_pairs(image: InteractionImage, proposals: Proposals, vocabulary: Vocabulary) -> tuple[PairInputs, Truth]:
    """Every detected pair, and then the true ones."""
    scene, true_N24 = scene_of(proposals), np.unique(image.boxes_M24, axis=0)
    people = scene.people.joined(proposals.describe(true_N24[:, 0]))
    objects = scene.objects.joined(proposals.describe(true_N24[:, 1]))
    detected_P2 = possible_pairs(scene.people, scene.objects)
    true_N2 = np.arange(len(true_N24))[:, None] + [len(scene.people.boxes_N4), len(scene.objects.boxes_N4)]
    pairs_P2 = np.concatenate([detected_P2, true_N2])

    overlap_PM = pair_overlap(pair_boxes(people, objects, pairs_P2), image.boxes_M24)
    object_P, verbs_PV = np.full(len(pairs_P2), -1), np.zeros((len(pairs_P2), len(vocabulary.verbs)), bool)
    for row, column in np.argwhere(overlap_PM >= HIT_IOU):
        (verb, thing), closest = image.classes[column], image.classes[overlap_PM[row].argmax()][1]
        object_P[row] = vocabulary.objects.index(closest)
        verbs_PV[row, vocabulary.verbs.index(verb)] |= thing == closest
    weight_P = (np.arange(len(pairs_P2)) < len(detected_P2)).astype(np.float32)
    truth = Truth(overlap_PM.max(1, initial=0), object_P, verbs_PV, weight_P)
    return pair_inputs(scene, people, objects, pairs_P2), truth


class PairBatches(Dataset[PairBatch]):
    def __init__(self, corpus: InteractionCorpus, found: Iterable[Proposals], vocabulary: Vocabulary) -> None:
        self._seed, self._rank = corpus.config.seed, rank()
        labelled = [
            (i, labelled_pairs(i, proposals, vocabulary)) for i, proposals in zip(corpus.images, found, strict=True)
        ]
        index = {each: at for at, each in enumerate(corpus.classes)}
        self._items = [(*pairs, [index[c] for c in image.classes]) for image, pairs in labelled if len(pairs[1][0])]
        self._schedule = Schedule(corpus.config, len(self._items))
        self._label_sets = LabelSets(corpus.classes, corpus.config.calibration)
        numbered = [(vocabulary.verbs.index(verb), vocabulary.objects.index(thing)) for verb, thing in corpus.classes]
        self._classes_C2 = torch.tensor(numbered)

    def __len__(self) -> int:
        return self._schedule.steps

    def __getitem__(self, step: int) -> PairBatch:
        rng = generator(self._seed, Stream.STEP, step, self._rank)
        items = [self._items[index] for index in self._schedule.images(step)]
        sampled = [_sample(inputs, truth, rng) for inputs, truth, _ in items]
        classes = self._label_sets.draw([each for *_, own in items for each in own], rng)
        inputs, truths = zip(*sampled, strict=True)
        return PairBatch(_stack(inputs, PairInputs._fields), _stack(truths, Truth._fields), self._classes_C2[classes])


def _sample(inputs: PairInputs, truth: Truth, rng: np.random.Generator) -> tuple[PairInputs, Truth]:
    false_N = np.flatnonzero(truth.object_P < 0)
    false_N = false_N[np.argsort(-inputs.cues_PC[false_N, :2].sum(1))]
    rest_N = false_N[LIKELIEST_PAIRS:]
    drawn_N, weight_P = rng.permutation(rest_N)[:OTHER_PAIRS], truth.weight_P.copy()
    weight_P[drawn_N] *= len(rest_N) / max(len(drawn_N), 1)
    rows = np.concatenate([np.flatnonzero(truth.object_P >= 0), false_N[:LIKELIEST_PAIRS], drawn_N])
    chosen = inputs._replace(pairs_P2=inputs.pairs_P2[rows], cues_PC=inputs.cues_PC[rows])
    return chosen, Truth(*(array[rows] for array in truth._replace(weight_P=weight_P)))


def _stack(items: Sequence[tuple], fields: Sequence[str]) -> list[Tensor]:
    return [
        pad_sequence([torch.from_numpy(item[at]) for item in items], True, -1 if name == "object_P" else 0)
        for at, name in enumerate(fields)
    ]
