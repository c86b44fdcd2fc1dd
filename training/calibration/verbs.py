"""python -m lookalike.training.calibration.verbs TRAINING_FILE [--photos N] [--interaction-model FOLDER]

Fits `OPEN_VERB` and `TAUGHT_VERB` of service/interactions/config.py to the true pairs of a file of interactions, and
prints them. Also prints how well each choice of cues finds the pairs of a verb that it was not fitted to.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from tqdm import tqdm

from lookalike.models.inp_cc.config import InteractionClass
from lookalike.service.detection.detector import Detector
from lookalike.service.interactions.config import Calibration
from lookalike.service.interactions.glances import glance
from lookalike.service.interactions.open_verbs import verb_cues
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.interactions.taught import doings_of, likeness_cues
from lookalike.service.settings import Settings
from lookalike.service.text.tower import Tower
from lookalike.training.interactions.labels import InteractionImage, read_interactions

LEAST_PHOTOS, EXAMPLES, ODD_VERBS = 3, 5, 1
OPEN_CUES = {"the lead over hard negatives": [0]}
TAUGHT_CUES = {"the traits": [1], "the tower": [0], "both": [0, 1]}


class TruePairs(NamedTuple):
    photo_N: np.ndarray
    thing_N: np.ndarray
    glances_ND: np.ndarray
    traits_NV: np.ndarray
    doing: Mapping[InteractionClass, np.ndarray]
    """[N] for each class that enough photos show."""


class Trial(NamedTuple):
    """One class, asked of some pairs."""

    verb: str
    cues_MF: np.ndarray
    true_M: np.ndarray


def true_pairs(detector: Detector, recogniser: Recogniser, images: Sequence[InteractionImage]) -> TruePairs:
    rows, done = [], list[list[InteractionClass]]()
    for photo, each in enumerate(tqdm(images, "Encoding pairs", leave=False, disable=None)):
        if each.classes:
            image = detector.images.encode(each.image.path.read_bytes())
            boxes_N24, pair_M = np.unique(each.boxes_M24, axis=0, return_inverse=True)
            own = [[each.classes[at] for at in np.flatnonzero(pair_M == row)] for row in range(len(boxes_N24))]
            traits_NV = recogniser.network.describe(image, boxes_N24).traits_PV
            seen = zip(own, glance(detector, image, boxes_N24), traits_NV, strict=True)
            rows += [(photo, classes[0][1], *vectors) for classes, *vectors in seen]
            done += own
    photos = Counter(name for each in images for name in set(each.classes))
    common = sorted(name for name, count in photos.items() if count >= LEAST_PHOTOS)
    photo_N, thing_N, glances_ND, traits_NV = map(np.array, zip(*rows, strict=True))
    doing = {name: np.array([name in classes for classes in done]) for name in common}
    return TruePairs(photo_N, thing_N, glances_ND, traits_NV, doing)


def open_trials(tower: Tower, pairs: TruePairs, rng: np.random.Generator) -> Iterator[Trial]:
    """An object's pairs are asked about its own verbs, and about others, since callers ask for what is not there."""
    for thing in sorted({thing for _, thing in pairs.doing}):
        own_N, verbs = pairs.thing_N == thing, [verb for verb, other in pairs.doing if other == thing]
        verbs += rng.permutation(sorted({verb for verb, _ in pairs.doing} - set(verbs)))[:ODD_VERBS].tolist()
        cues_MVF = verb_cues(tower, pairs.glances_ND[own_N], verbs, thing)
        for at, verb in enumerate(verbs):
            yield Trial(verb, cues_MVF[:, at], pairs.doing.get((verb, thing), np.zeros_like(own_N))[own_N])


def taught_trials(tower: Tower, pairs: TruePairs, rng: np.random.Generator) -> Iterator[Trial]:
    """Each pair with the class's object, and half as many with others, against examples from other photos."""
    doings_NR = doings_of(tower, pairs.glances_ND)
    vectors_NV = np.concatenate([doings_NR, pairs.traits_NV], 1)
    for (verb, thing), true_N in pairs.doing.items():
        own = np.flatnonzero(pairs.thing_N == thing)
        rows, cues = [*own, *rng.permutation(np.flatnonzero(pairs.thing_N != thing))[: len(own) // 2]], []
        for row in rows:
            examples = rng.permutation(np.flatnonzero(true_N & (pairs.photo_N != pairs.photo_N[row])))[:EXAMPLES]
            cues.append(likeness_cues(doings_NR[[row]], pairs.traits_NV[[row]], vectors_NV[examples].mean(0))[0])
        yield Trial(verb, np.array(cues), true_N[rows])


def fit(cues_MF: np.ndarray, true_M: np.ndarray) -> Calibration:
    spread_F = cues_MF.std(0)
    model = LogisticRegression().fit(cues_MF / spread_F, true_M)
    return Calibration(
        tuple((model.coef_[0] / spread_F).astype(float).round(2).tolist()), round(float(model.intercept_[0]), 2)
    )


def report(name: str, trials: Sequence[Trial], choices: Mapping[str, list[int]]) -> None:
    verb_M = np.concatenate([[each.verb] * len(each.true_M) for each in trials])
    cues_MF, true_M = np.concatenate([x.cues_MF for x in trials]), np.concatenate([x.true_M for x in trials])
    print(f"{name} = {fit(cues_MF, true_M)}, from {len(true_M)} answers, of which {true_M.sum()} are true")
    print("| Cues | AUC | Log loss |\n|---|--:|--:|")
    for choice, columns in choices.items():
        own_MF, scores_M = cues_MF[:, columns], np.zeros(len(true_M))
        for verb in set(verb_M):
            out_M = verb_M == verb
            scores_M[out_M] = fit(own_MF[~out_M], true_M[~out_M]).probabilities(own_MF[out_M])
        print(f"| {choice} | {100 * roc_auc_score(true_M, scores_M):.1f} | {log_loss(true_M, scores_M):.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--photos", type=int, help="take the first so many")
    parser.add_argument("--interaction-model", type=Path)
    options = parser.parse_args()
    detector = Detector(settings := Settings(interaction_model=options.interaction_model))
    images = read_interactions(options.file, decode=False).images[: options.photos]
    pairs = true_pairs(detector, Recogniser(settings, detector), images)
    report("OPEN_VERB", list(open_trials(detector.tower, pairs, np.random.default_rng(0))), OPEN_CUES)
    report("TAUGHT_VERB", list(taught_trials(detector.tower, pairs, np.random.default_rng(0))), TAUGHT_CUES)


if __name__ == "__main__":
    main()
