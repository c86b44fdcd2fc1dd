"""What the `small` design keeps of the detector: a prompt for each object's name, and the main axes of appearance."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from lookalike.datasets.cache import cached_array
from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.sources import read_labels
from lookalike.models.detr_vip.config import SIZE_WIDTH
from lookalike.models.inp_cc.config import PERSON
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.prompts import embed_boxes
from lookalike.training.interactions.corpus import InteractionCorpus

LEAST_SIDE_PIXELS = 8


class Prototypes(NamedTuple):
    names: list[str]
    """The person first."""
    prompts_KE: np.ndarray
    look_basis: np.ndarray
    appearance_KA: np.ndarray
    """Of unit length, in that basis."""


def make_prototypes(corpus: InteractionCorpus, detector: Detector, look_width: int) -> Prototypes:
    rows, by_name = [], dict[str, list[np.ndarray]]()
    for image in tqdm(_example_images(corpus), "Encoding objects", leave=False, disable=None):
        file, usable = image.path.read_bytes(), _usable(image)
        boxes_N4, labels_N = image.unit_boxes_M4[usable], np.array(image.labels)[usable]
        key = [detector.fingerprint, hashlib.sha256(file).hexdigest(), boxes_N4.tolist()]
        rows.append(cached_array("prompts", key, partial(_encode, detector, file, boxes_N4)))
        for name in dict.fromkeys(labels_N.tolist()):
            by_name.setdefault(name, []).append(rows[-1][labels_N == name].mean(0))
    if missing := {PERSON, *(thing for _, thing in corpus.counts)} - by_name.keys():
        raise ValueError(f"there is no box of {LEAST_SIDE_PIXELS} pixels or more of {', '.join(sorted(missing))}")

    names = [PERSON, *sorted(by_name.keys() - {PERSON})]
    prompts_KE = np.stack([np.mean(by_name[name], 0) for name in names])
    appearance = slice(detector.network.width, -SIZE_WIDTH)
    appearance_NA = np.concatenate(rows)[:, appearance]
    basis = np.linalg.eigh(appearance_NA.T @ appearance_NA).eigenvectors[:, ::-1][:, :look_width]
    appearance_KA = prompts_KE[:, appearance] @ basis
    return Prototypes(
        names, prompts_KE, basis.copy(), appearance_KA / np.linalg.norm(appearance_KA, axis=1, keepdims=True)
    )


def _encode(detector: Detector, file: bytes, boxes_N4: np.ndarray) -> np.ndarray:
    return detector.to_prompts(embed_boxes(detector, detector.images.encode(file).whole, boxes_N4))


def _example_images(corpus: InteractionCorpus) -> Sequence[LabelledImage]:
    """Of `objects`, those that show interactions too, and more for the rarer objects. The data fills any gap."""
    config, own = corpus.config, [each.image for each in corpus.images]
    sets = [
        read_labels(each.labels, "train", each.images, each.label_map, each.decode_first) for each in config.objects
    ]
    own_names, chosen, counts = {image.path.name for image in own}, [], Counter[str]()
    listed = sorted(
        (image for labelled in sets for image in labelled.images),
        key=lambda image: (image.path.name not in own_names, hashlib.sha256(image.path.name.encode()).digest()),
    )
    for image in listed:
        names = {image.labels[index] for index in _usable(image)}
        if names and (image.path.name in own_names or min(counts[name] for name in names) < config.prototype_images):
            counts.update(names)
            chosen.append(image)
    return chosen + [image for image in own if any(image.labels[index] not in counts for index in _usable(image))]


def _usable(image: LabelledImage) -> np.ndarray:
    return np.flatnonzero((image.boxes_M4[:, 2:] - image.boxes_M4[:, :2]).min(1) >= LEAST_SIDE_PIXELS)
