"""Words that the shipped models never learnt, at default settings on one thread.

    python benchmarks/open_words.py names COCO_FILE      AP by name alone, silence on absent names, and time
    python benchmarks/open_words.py helmets COCO_FILE    who wears one, from boxes labelled `helmet` and `head`
    python benchmarks/open_words.py masks COCO_FILE      the same, from `mask` and `no-mask`
    python benchmarks/open_words.py actions VCOCO_FILE   verbs as actions, without their objects
    python benchmarks/open_words.py verbs VCOCO_FILE     the trained verbs, scored by the tower as if they were new
    python benchmarks/open_words.py cost VCOCO_FILE      the time of ten open verbs, where three people interact

`--photos` takes the last so many.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from itertools import compress, islice, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import ImageOps
from sklearn.metrics import average_precision_score, f1_score

from lookalike.datasets.sources import read_labels
from lookalike.models.inp_cc.scene import covered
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
ACTIONS = {
    **{f"{verb}ing": f"{verb} on" for verb in ("skateboard", "surf", "ski", "snowboard")},
    **{f"{verb}ing": verb for verb in ("eat", "read", "kick", "throw", "catch")},
    "talking on the phone": "talk on",
    "working on a computer": "work on",
    "drinking": "drink from",
    "cutting": "cut",
    "lying down": "lie on",
    "sitting": "sit on",
    "jumping": "jump with",
    "riding": "ride",
    "hitting": "hit with",
}
"""With V-COCO's verb for each."""
LEAST_PAIRS = 3
OPEN_VERBS = ["push", "pull", "lift", "wash", "repair", "inspect", "paint", "open", "kiss", "sell"]


def names(client, file, photos):
    """Of the classes with a box that the detector does not know."""
    truth = read_labels(file, decode=False)
    truth, rows, alarms, seconds = replace(truth, images=truth.images[-photos:]), [], Counter(), []
    shown = sorted({label for image in truth.images for label in image.labels})
    turned = truth.images[0].pixels().rotate(90)
    asked = [name for name in shown if client.detect(turned, classes=[name]).open_classes]
    client.detect(turned, classes=ABSENT)
    for index, image in enumerate(truth.images):
        start = time.process_time()
        client.detect(image.path, classes=["person"])
        plain = time.process_time()
        client.detect(image.path, classes=asked[:1])
        seconds.append((plain - start, time.process_time() - start))
        found = client.detect(image.path, classes=asked, threshold=0, max_detections=300).detections
        rows += [(index, truth.classes.index(each.label), each.score, each.box) for each in found]
        alarms.update({name: client.detect(image.path, classes=[name]).counts[name] > 0 for name in ABSENT})
    # A class that is not asked for scores 0 in the mean.
    precision = average_precision(truth, np.array(rows, DETECTION))["AP"] * len(shown) / len(asked)
    print(f"AP {precision:.1f} for {len(asked)} names on {len(truth.images)} photos")
    print(f"Photos on which an absent name found something: { ({name: int(alarms[name]) for name in ABSENT}) }")
    print("Median CPU seconds for 'person', and with one name too: {:.2f}, {:.2f}".format(*np.median(seconds, 0)))


def helmets(client, file, photos):
    wearing(client, read_labels(file, decode=False).images, photos, "helmet", "head", 0.5)


def masks(client, file, photos):
    wearing(client, read_labels(file, decode=False).images, photos, "mask", "no-mask", 1)  # many are portraits


def wearing(client, images, photos, thing, bare, upper_share):
    """By words alone, and with five examples from the other photos: of the object, or of the interaction."""
    pairs = list(islice(worn_pairs(client, images[:-photos], thing), 5))
    shown = [{"image": path, "examples": [{"label": thing, "box": box}]} for path, _, box in pairs]
    taught = [
        {"image": path, "interactions": [{"verb": "wear", "object": thing, "person_box": person, "object_box": box}]}
        for path, person, box in pairs
    ]
    sets = {"words": None} | {
        name: client.put_prompt_set(name, each).name for name, each in (("objects", shown), ("taught", taught))
    }
    queries = [{"verb": "wear", "object": thing, "absent": absent} for absent in (False, True)]
    true, found, right = Counter(), Counter(), Counter()
    for image in images[-photos:]:
        true.update(image.labels)
        for way, name in sets.items():
            results = client.interactions(image.path, queries=queries, prompt_set=name).interactions
            people = [(bare if each.absent else thing, each.person_box) for each in results]
            found.update((way, kind) for kind, _ in people)
            right.update((way, kind) for kind in right_kinds(people, image, upper_share))
    for way, kind in product(sets, (thing, bare)):
        hits, count = right[way, kind], found[way, kind]
        f1 = 200 * hits / max(true[kind] + count, 1)
        print(f"{way}, {kind}: F1 {f1:.1f}, with {hits} right of {count} found and {true[kind]} true")


def worn_pairs(client, images, thing):
    """Each photo's first such object, with the detector's box of its wearer, where there is no doubt who that is."""
    for image in (each for each in images if thing in each.labels):
        box_4 = image.boxes_M4[image.labels.index(thing)]
        people = [each.box for each in client.detect(image.path, classes=["person"], threshold=0.5).detections]
        if len(wearers := [each for each in people if covered(np.array([each]), box_4[None]) > 0.8]) == 1:
            yield image.path, wearers[0], box_4.tolist()


def right_kinds(people, image, upper_share):
    """A result is right if a head of its kind, not yet claimed, has its centre in the upper part of the person."""
    heads = [(label, (box[:2] + box[2:]) / 2) for label, box in zip(image.labels, image.boxes_M4, strict=True)]
    for kind, (x1, y1, x2, y2) in people:
        inside = [label == kind and x1 < x < x2 and 0 < y - y1 < upper_share * (y2 - y1) for label, (x, y) in heads]
        if any(inside):
            del heads[inside.index(True)]
            yield kind


def actions(client, file, photos):
    """Of the people who have a verb, given their boxes."""
    scores, true = [], []
    for each in read_interactions(file, decode=False).images[-photos:]:
        boxes_N4, person_M = np.unique(each.boxes_M24[:, 0], axis=0, return_inverse=True)
        for row, box_4 in enumerate(boxes_N4 * ([each.image.width, each.image.height] * 2)):
            reply = client.interactions(each.image.path, actions=[*ACTIONS], person_boxes=[box_4.tolist()], threshold=0)
            own = {one.verb: one.score for one in reply.interactions}
            done = {each.classes[at][0] for at in np.flatnonzero(person_M == row)}
            scores.append([own[action] for action in ACTIONS])
            true.append([verb in done for verb in ACTIONS.values()])
    common_K = np.sum(true, 0) >= LEAST_PAIRS
    scores_NK, true_NK = np.array(scores)[:, common_K], np.array(true)[:, common_K]
    by_action = 100 * average_precision_score(true_NK, scores_NK, average=None)
    print(f"mAP {by_action.mean():.1f} for {common_K.sum()} actions of {len(true)} people")
    print(dict(zip(compress(ACTIONS, common_K), by_action.round().tolist(), strict=True)))
    for threshold in (0.1, 0.2, 0.3, 0.4, 0.5):
        print(f"F1 at {threshold}: {100 * f1_score(true_NK, scores_NK >= threshold, average='micro'):.1f}")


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
    measures = {measure.__name__: measure for measure in (names, helmets, masks, actions, verbs, cost)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("file", type=Path)
    parser.add_argument("--photos", type=int, default=50)
    options = parser.parse_args()
    with scratch_client(settings={"threads": 1}) as client:
        measures[options.measure](client, options.file, options.photos)


if __name__ == "__main__":
    main()
