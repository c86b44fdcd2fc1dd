"""The interaction model beside its baselines, with each part switched off, and on what it never trained on.

    python benchmarks/interactions.py RECIPE TEST_FILE [--only shipped switches unseen]

RECIPE is a training configuration of the small preset, and TEST_FILE holds V-COCO interactions that it does not train
on. Prints Markdown tables.
"""

import argparse
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from lookalike.export.interactions import export_interactions
from lookalike.models.inp_cc.config import PairDesign
from lookalike.models.inp_cc.scene import gaps
from lookalike.models.rescoring.cues import sigmoid
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.geometry import to_pixels
from lookalike.service.interactions.inquiry import Inquiry
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.interactions.taught import NOTHING_TAUGHT, Taught
from lookalike.service.schema.messages import StoredInteraction
from lookalike.service.settings import Settings
from lookalike.training.config import load_fields
from lookalike.training.interactions import trainer
from lookalike.training.interactions.average_precision import average_precisions, scored_groups
from lookalike.training.interactions.config import InteractionConfig
from lookalike.training.interactions.corpus import InteractionCorpus
from lookalike.training.interactions.evaluation import recognise_all
from lookalike.training.interactions.labels import read_interactions
from lookalike.training.interactions.prototypes import make_prototypes

SWITCHES = {
    "another seed": {"seed": 1},
    "the common prompt alone": {"network": {"prompts": {"pool": 0}}},
    "no prompts": {"network": {"prompts": {"length": 0}}},
    "no calibration": {"calibration": {"negatives": "none"}},
    "easy negatives": {"calibration": {"negatives": "easy"}},
    "random negatives": {"calibration": {"negatives": "random"}},
    "neither prompts nor calibration": {"network": {"prompts": {"length": 0}}, "calibration": {"negatives": "none"}},
}
UNSEEN_VERBS = ["carry", "read", "ride", "throw"]
UNSEEN_CLASSES = ["eat pizza", "hold knife", "hold umbrella", "jump with snowboard", "look at laptop", "sit on bench"]
EXAMPLES, DRAWS = 5, 3


class Bench:
    def __init__(self, recipe, test_file, scratch):
        self.recipe, self.scratch, self.test = recipe, scratch, read_interactions(test_file)
        self.train, self.classes = InteractionCorpus(self.config()), scored_groups(self.test)["full"]
        self.detector = Detector(Settings(feature_cache_bytes=8 * 2**30))
        self.prototypes = make_prototypes(self.train, self.detector, PairDesign().look_width)

    def config(self, **changes):
        return InteractionConfig.model_validate(load_fields(self.recipe, changes))

    def trained(self, name, **changes):
        """All runs have the same prototypes, which hold no verb, and so they share the detector's passes."""
        model = self.scratch / f"{name} exported"
        with patch.object(trainer, "make_prototypes", lambda *_: self.prototypes):
            export_interactions(trainer.train_interactions(self.config(**changes), self.scratch / name), model)
        return Recogniser(Settings(interaction_model=model), self.detector)

    def precisions(self, recogniser, classes=None, taught=NOTHING_TAUGHT):
        classes = classes or self.classes
        found = recognise_all(recogniser, self.test.images, classes, taught)
        by_class = average_precisions(self.test.images, found, eleven_points=False)
        return np.array([by_class[each] for each in classes])

    @contextmanager
    def verbs_by_frequency(self, recogniser):
        """No verb is read from the picture. One that training lacks gets a constant, which changes no AP."""
        totals = Counter(thing for _, thing in self.train.counts.elements())

        def frequencies(pairs, classes):
            shares = [(self.train.counts[each] + 1) / (totals[each[1]] + 1) for each in classes]
            return np.tile(shares, (len(pairs.boxes_P24), 1))

        with (
            patch.object(recogniser.network, "probabilities", frequencies),
            patch.object(
                Inquiry, "tower_scores", lambda _, pairs, named_P, *others: np.c_[named_P * pairs.confidence_P]
            ),
        ):
            yield

    @contextmanager
    def pairs_by_overlap(self, recogniser):
        """The same boxes, with the detector's own scores, since most of them hold nothing.

        Whether two boxes overlap at all ranked validation pairs better than their IoU, or the share covered.
        """
        judge = recogniser.network._judge

        def by_overlap(scene, people, things, pairs_P2):
            person_P, object_P = pairs_P2.T
            overlap_NM = np.where(gaps(people.boxes_N4, things.boxes_N4) == 0, 1, 0.05)
            return judge(scene, people, things, pairs_P2)._replace(
                confidence_P=sigmoid(people.sureness_N)[person_P] * overlap_NM[person_P, object_P],
                objects_PK=sigmoid(things.evidence_NK)[object_P],
            )

        with patch.object(recogniser.network, "_judge", by_overlap), self.verbs_by_frequency(recogniser):
            yield

    def with_baselines(self, recogniser, classes=None):
        with self.pairs_by_overlap(recogniser):
            rows = {"overlap and verb frequency": self.precisions(recogniser, classes)}
        with self.verbs_by_frequency(recogniser):
            rows["the model's pairs and verb frequency"] = self.precisions(recogniser, classes)
        return rows | {"the model, by text": self.precisions(recogniser, classes)}

    def taught(self, recogniser, classes, rng):
        """From training images that the model was not shown, one pair from each."""
        examples, vectors = [], []
        for verb, thing in classes:
            showing = [each for each in self.train.images if (verb, thing) in each.classes]
            for each in rng.permutation(showing)[:EXAMPLES]:
                seen = self.detector.images.encode(each.image.path.read_bytes())
                person, box = to_pixels(each.boxes_M24[each.classes.index((verb, thing))], seen.width, seen.height)
                fields = {"verb": verb, "object": thing, "person_box": person, "object_box": box}
                examples.append(StoredInteraction(id=f"{len(examples)}", image_sha256=seen.sha256, **fields))
                vectors.append(recogniser.embed_to_store(seen, examples[-1:], "")[0])
        return Taught(examples, np.array(vectors))


def shipped(bench):
    print(f"| {len(bench.classes)} classes | mAP |\n|---|--:|")
    for name, precisions in bench.with_baselines(Recogniser(Settings(), bench.detector)).items():
        print(f"| {name} | {precisions.mean():.1f} |", flush=True)


def switches(bench):
    print("| Run | mAP |\n|---|--:|")
    for name, changes in SWITCHES.items():
        print(f"| {name} | {bench.precisions(bench.trained(name, **changes)).mean():.1f} |", flush=True)


def unseen(bench):
    recogniser = bench.trained("unseen", unseen=UNSEEN_VERBS + UNSEEN_CLASSES)
    kept_out = [each for each in bench.classes if each[0] in UNSEEN_VERBS or " ".join(each) in UNSEEN_CLASSES]
    classes = [each for each in kept_out if sum(each in image.classes for image in bench.train.images) >= EXAMPLES]
    rows = bench.with_baselines(recogniser, classes)
    draws = [bench.taught(recogniser, classes, np.random.default_rng(seed)) for seed in range(DRAWS)]
    rows[f"the model, from {EXAMPLES} examples"] = np.mean([bench.precisions(recogniser, classes, x) for x in draws], 0)
    rows["the shipped model, which trained on them"] = bench.precisions(Recogniser(Settings(), bench.detector), classes)
    new_verb = np.array([verb in UNSEEN_VERBS for verb, _ in classes])
    print(", ".join(map(" ".join, classes)))
    print(f"| | {sum(~new_verb)} unseen classes | {sum(new_verb)} classes of unseen verbs |\n|---|--:|--:|")
    for name, precisions in rows.items():
        print(f"| {name} | {precisions[~new_verb].mean():.1f} | {precisions[new_verb].mean():.1f} |", flush=True)


def main():
    tables = {table.__name__: table for table in (shipped, switches, unseen)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("test_file", type=Path)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.recipe, options.test_file, Path(scratch))
        for name in options.only:
            tables[name](bench)
            print()


if __name__ == "__main__":
    main()
