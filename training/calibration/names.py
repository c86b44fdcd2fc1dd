"""The names that a fine-tuned detector knows: those of the model that it came from, and those of its own classes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lookalike.datasets.labels import LabelledSet
from lookalike.models.checkpoint import NAMES_FILE, SHIPPED_DETECTOR
from lookalike.models.class_names import NamedPrompts
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.prompts import embed
from lookalike.service.schema.messages import ExampleImage
from lookalike.training.evaluation.served import support_examples


def class_names(detector: Detector, start: Path, sets: Sequence[LabelledSet]) -> NamedPrompts:
    """An old name keeps its prompt, which is mostly the frozen tower's appearance, unless it is one of the classes.

    A new name gets no word vector: it may be a code, so it answers only to forms of its own spelling.
    """
    prompts, words, synonyms = {}, {}, {}
    if (start / NAMES_FILE).exists():
        old = NamedPrompts.load(start / NAMES_FILE)
        prompts, words = (dict(zip(old.names, rows, strict=True)) for rows in (old.prompts_KE, old.words_KF))
        synonyms = old.synonyms
    prompts |= _mean_prompts(detector, sets)
    no_word_F = np.zeros_like(NamedPrompts.load(SHIPPED_DETECTOR / NAMES_FILE).words_KF[0])
    words_KF = np.stack([words.get(name, no_word_F) for name in prompts])
    return NamedPrompts(list(prompts), synonyms, np.stack(list(prompts.values())), words_KF)


def _mean_prompts(detector: Detector, sets: Sequence[LabelledSet]) -> dict[str, np.ndarray]:
    by_name = defaultdict(list)
    for labelled in sets:
        for fields in support_examples(labelled, replace(labelled, images=[])):
            image = ExampleImage.parse({**fields, "image": Path(str(fields["image"])).read_bytes()})
            prompts_NE = detector.to_prompts(embed(detector, detector.images.encode(image.image), image.examples))
            labels_N = np.array([example.label for example in image.examples], object)
            for name in dict.fromkeys(labels_N):
                by_name[name].append(prompts_NE[labels_N == name].mean(0))
    return {name: np.mean(rows, 0) for name, rows in by_name.items()}
