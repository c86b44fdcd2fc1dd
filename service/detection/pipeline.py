"""A detection request from top to bottom. Each stage is a function in a file of its own."""

from typing import NamedTuple

import numpy as np

from lookalike.service.detection.classes import ClassList, Target
from lookalike.service.detection.classifying import classify
from lookalike.service.detection.clicks import read_clicks
from lookalike.service.detection.corrections import correct
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.example_checks import capped, check_drawn
from lookalike.service.detection.geometry import EVERYWHERE, to_region
from lookalike.service.detection.grouping import group_classes
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.knowledge import NOTHING_KNOWN, SetKnowledge
from lookalike.service.detection.merging import join_passes
from lookalike.service.detection.naming import scan_sighting, sight_names
from lookalike.service.detection.pins import pin
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import Prompts, embed, gather_prompts, prompting, read_names
from lookalike.service.detection.relabelling import Pass, hand_over, new_labels_apart
from lookalike.service.detection.replies import Thresholds, build_reply
from lookalike.service.detection.rivals import settle_rivals
from lookalike.service.detection.scans import scan
from lookalike.service.detection.short_counts import many_near_misses, too_tiny
from lookalike.service.detection.spot_check import hidden_crowd
from lookalike.service.detection.views import transposed, turned_view, view_for, with_transposed_corrections
from lookalike.service.schema.messages import DetectRequest, DetectResponse
from lookalike.service.text.meaningless import about_unfound


class Found(NamedTuple):
    detections: Detections
    """Best first."""
    crowded: bool
    """Whether the image was too crowded for the network to find them all."""


def detect(detector: Detector, request: DetectRequest, stored: SetKnowledge = NOTHING_KNOWN) -> DetectResponse:
    image = detector.images.encode(request.image)
    region_4 = to_region(request.region, image.width, image.height)

    clicked, click_warnings = read_clicks(detector, image, request.clicks or [])
    examples = [*(request.examples or []), *clicked]
    embeddings = embed(detector, image, examples, close_ups=prompting(examples, stored.classes))
    drawn = ClassList.of(examples, embeddings)
    names = read_names(detector, request.classes or [], drawn, stored.classes)
    prompts = gather_prompts(detector, drawn, stored.classes, names, image.sha256)

    usual = Thresholds(detector.default_threshold, {**stored.learnt_thresholds, **stored.thresholds})
    thresholds = usual.for_request(request)
    counting = detector.config.counting
    lowest = min(thresholds.lowest, counting.near_share * usual.lowest)
    found, crowded = search(detector, image, prompts, lowest, region_4)
    answer = settle_rivals(found, usual.of(found), detector.config.suppression)
    answer = pin(answer, prompts.pins, detector.config.pinning).within(region_4)

    reply = build_reply(detector, request, image, prompts, answer, crowded, thresholds)
    reply.click_boxes = [example.box for example in clicked]
    example_warnings = check_drawn(detector, examples, len(clicked), embeddings, found, region_4, stored.classes)
    name_warnings = names.warnings + about_unfound(reply.counts, reply.open_classes)
    reply.warnings[:0] = capped(click_warnings + name_warnings + example_warnings)
    near_misses = many_near_misses(counting, answer, usual.of(answer)) if request.threshold is None else []
    reply.warnings += capped(too_tiny(counting, prompts.targets, image.pyramid.file_wh) + near_misses)
    return reply


def search(
    detector: Detector,
    image: EncodedImage,
    prompts: Prompts,
    threshold: float,
    region_4: np.ndarray = EVERYWHERE,
    budget: TileBudget | None = None,
) -> Found:
    """What the network finds, before an object's labels are settled and the examples' own boxes are pinned."""
    passes, crowded, budget = [], False, budget or TileBudget.of(detector.config)

    def look(view: EncodedImage, targets: list[Target], prompts: Prompts, region_4: np.ndarray) -> Pass:
        nonlocal crowded
        seen = scan(detector, view, targets, threshold, region_4, budget)
        seen = classify(detector, view, seen, targets, prompts)
        crowded |= seen.crowded
        return Pass(seen.found, correct(detector, view, seen, targets, prompts).found)

    for group in [group for kind in new_labels_apart(prompts) for group in group_classes(detector, image, kind)]:
        view, targets = view_for(detector, image, group)
        passes.append(look(view, targets, prompts, region_4))
        if turned := turned_view(detector, image, targets):
            across = look(turned, targets, with_transposed_corrections(prompts), transposed(region_4))
            passes.append(Pass(*(each._replace(boxes_N4=transposed(each.boxes_N4)) for each in across)))
    is_empty = all(each.corrected.scores_N.max(initial=0) < detector.default_threshold for each in passes)
    if is_empty and (hidden := hidden_crowd(detector, image, prompts.targets)):
        passes.append(look(image, [hidden], prompts, region_4))
    for sighting in sight_names(detector, image, prompts.open_names, region_4):
        seen = scan_sighting(detector, image, sighting, threshold, region_4, budget)
        targets = [sighting.target._replace(drawn=None)]
        passes.append(Pass(seen.found, correct(detector, image, seen, targets, prompts).found))
        crowded |= seen.crowded
    found = join_passes(hand_over(detector, passes, prompts), detector.config.suppression).within(region_4)
    return Found(found.select(found.scores_N >= threshold), crowded)
