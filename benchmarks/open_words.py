"""Words that the shipped models never learnt, at default settings on one thread.

    python benchmarks/open_words.py names COCO_FILE      AP by name alone, silence on absent names, and time
    python benchmarks/open_words.py helmets COCO_FILE    who wears one, from boxes labelled `helmet` and `head`
    python benchmarks/open_words.py verbs VCOCO_FILE     the trained verbs, scored by the tower as if they were new
    python benchmarks/open_words.py cost VCOCO_FILE      the time of ten open verbs, where three people interact

`--photos` takes the last so many.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import ImageOps

from lookalike.datasets.sources import read_labels
from lookalike.service.detection.detector import Detector
from lookalike.service.interactions.questions import Questions, Verb
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.settings import Settings
from lookalike.training.evaluation.average_precision import DETECTION, average_precision
from lookalike.training.evaluation.served import scratch_client
from lookalike.training.interactions.average_precision import average_precisions
from lookalike.training.interactions.evaluation import recognise_all
from lookalike.training.interactions.labels import read_interactions

ABSENT = ["forklift", "traffic cone", "violin", "pumpkin", "fox", "dolphin"]
"""The last two are near what aquariums and photos of raccoons show."""
LEAST_PAIRS = 3
OPEN_VERBS = ["push", "pull", "lift", "wash", "repair", "inspect", "paint", "open", "kiss", "sell"]


def names(client, file, photos):
    truth = read_labels(file, decode=False)
    truth, rows, alarms, seconds = replace(truth, images=truth.images[-photos:]), [], Counter(), []
    client.detect(truth.images[0].pixels().rotate(90), classes=[*truth.classes, *ABSENT])
    for index, image in enumerate(truth.images):
        start = time.process_time()
        client.detect(image.path, classes=["person"])
        plain = time.process_time()
        found = client.detect(image.path, classes=truth.classes, threshold=0, max_detections=300).detections
        seconds.append((plain - start, time.process_time() - start))
        rows += [(index, truth.classes.index(each.label), each.score, each.box) for each in found]
        alarms.update({name: client.detect(image.path, classes=[name]).counts[name] > 0 for name in ABSENT})
    print(f"AP {average_precision(truth, np.array(rows, DETECTION))['AP']:.1f} on {len(truth.images)} photos")
    print(f"Photos on which an absent name found something: { ({name: int(alarms[name]) for name in ABSENT}) }")
    print("Median CPU seconds for 'person', and with the names too: {:.2f}, {:.2f}".format(*np.median(seconds, 0)))


def helmets(client, file, photos):
    """A result is right if a head of its kind, not yet claimed, has its centre in the upper half of the person."""
    queries = [{"verb": "wear", "object": "helmet", "absent": absent} for absent in (False, True)]
    true, found, right = Counter(), Counter(), Counter()
    for image in read_labels(file, decode=False).images[-photos:]:
        true.update(image.labels)
        heads = [(label, (box[:2] + box[2:]) / 2) for label, box in zip(image.labels, image.boxes_M4, strict=True)]
        for each in client.interactions(image.path, queries=queries).interactions:
            kind, (x1, y1, x2, y2) = "head" if each.absent else "helmet", each.person_box
            inside = [label == kind and x1 < x < x2 and y1 < y < (y1 + y2) / 2 for label, (x, y) in heads]
            found[kind] += 1
            if any(inside):
                right[kind] += 1
                del heads[inside.index(True)]
    for kind in ("helmet", "head"):
        f1 = 200 * right[kind] / max(true[kind] + found[kind], 1)
        print(f"{kind}: F1 {f1:.1f}, with {right[kind]} right of {found[kind]} found and {true[kind]} true")


def verbs(_, file, photos):
    images, settings = read_interactions(file).images[-photos:], Settings(threads=1)
    counts = Counter(each for image in images for each in image.classes)
    classes = [each for each, count in counts.items() if count >= LEAST_PAIRS]
    recogniser = Recogniser(settings, Detector(settings))
    readings = {
        "the trained network": Questions._read_verb,
        "the tower": lambda _, verb, thing: Verb(verb, True, is_open=True),
        "the pair alone, whatever the verb": lambda _, verb, thing: Verb(None, True),
    }
    found = {name: [] for name in readings}
    for image in images:
        for name, read in readings.items():
            with patch.object(Questions, "_read_verb", read):
                found[name] += recognise_all(recogniser, [image], classes)
    for name, own in found.items():
        by_class = average_precisions(images, own, eleven_points=False)
        print(f"{name}: mAP {np.mean([by_class.get(each, 0) for each in classes]):.1f} over {len(classes)} classes")


def cost(client, file, photos):
    """Once the sentences have been read. Each call is on a picture that is not cached."""
    images = [each for each in read_interactions(file).images if len(np.unique(each.boxes_M24[:, 0], axis=0)) == 3]
    for each in images[-photos:]:
        queries, pixels = [{"verb": verb, "object": each.classes[0][1]} for verb in OPEN_VERBS], each.image.pixels()
        box = [0, 0, 99, 99]
        client.interactions(pixels.resize((99, 99)), queries=queries, person_boxes=[box], object_boxes=[[9, 9, 49, 49]])
        start = time.process_time()
        client.detect(ImageOps.mirror(pixels), classes=["person"])
        plain = time.process_time()
        client.interactions(pixels, queries=queries)
        print(f"CPU seconds for 'person': {plain - start:.2f}, and for the verbs: {time.process_time() - plain:.2f}")


def main():
    measures = {measure.__name__: measure for measure in (names, helmets, verbs, cost)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("file", type=Path)
    parser.add_argument("--photos", type=int, default=50)
    options = parser.parse_args()
    with scratch_client(settings={"threads": 1}) as client:
        measures[options.measure](client, options.file, options.photos)


if __name__ == "__main__":
    main()
