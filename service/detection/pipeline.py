"""A detection request from top to bottom. Each stage is a function in a file of its own."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lookalike.service.detection.classes import NO_CLASSES, ClassList
from lookalike.service.detection.clicks import read_clicks
from lookalike.service.detection.corrections import correct
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.example_checks import capped, check_drawn
from lookalike.service.detection.geometry import EVERYWHERE, to_region
from lookalike.service.detection.grouping import group_classes
from lookalike.service.detection.head import run_head
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.merging import merge_tiles
from lookalike.service.detection.planning import TileBudget, TilePlan
from lookalike.service.detection.prompts import Prompts, embed, gather_prompts
from lookalike.service.detection.proposals import propose
from lookalike.service.detection.replies import Thresholds, build_reply
from lookalike.service.detection.rescoring import rescore
from lookalike.service.detection.tiles import centres_inside
from lookalike.service.schema.messages import DetectRequest, DetectResponse


class Found(NamedTuple):
    detections: Detections
    """Best first."""
    crowded: bool
    """Whether the image was too crowded for the network to find them all."""


def detect(
    detector: Detector, request: DetectRequest, stored: ClassList = NO_CLASSES, by_label: Mapping[str, float] = {}
) -> DetectResponse:
    """`stored` and the thresholds `by_label` are those of the request's prompt set."""
    image = detector.images.encode(request.image)

    clicked, click_warnings = read_clicks(detector, image, request.clicks or [])
    examples = [*(request.examples or []), *clicked]
    embeddings = embed(detector, image, examples)
    drawn = ClassList.of(examples, embeddings)
    names = [name for name in request.classes or [] if name not in drawn.positives | stored.positives]
    named, name_warnings = detector.class_names.prompts(names)
    prompts = gather_prompts(detector, drawn, stored, named)

    thresholds = Thresholds.of(request, detector.default_threshold, by_label)
    found = search(detector, image, prompts, thresholds.lowest, to_region(request.region, image.width, image.height))

    reply = build_reply(detector, request, image, prompts, *found, thresholds)
    reply.click_boxes = [example.box for example in clicked]
    example_warnings = check_drawn(detector, request, reply, examples, embeddings, stored)
    reply.warnings[:0] = capped(click_warnings + name_warnings + example_warnings)
    return reply


def search(
    detector: Detector,
    image: EncodedImage,
    prompts: Prompts,
    threshold: float,
    region_4: np.ndarray = EVERYWHERE,
    budget: TileBudget | None = None,
) -> Found:
    config, parts, crowded = detector.config, [], False
    budget = budget or TileBudget.of(config)
    for targets in group_classes(detector, image, prompts.targets):
        overview = run_head(detector, image.whole, targets)
        plan = TilePlan(config.zooming, image.pyramid, overview, region_4, budget)
        by_tile = []
        for output in propose(detector, image, plan):
            scored = rescore(detector, output)
            by_tile.append(correct(detector, output, scored, prompts, threshold))
        parts.append(merge_tiles(by_tile, plan.zoom, targets, threshold, config.suppression))
        crowded |= plan.overfull
    found = Detections.merge(parts)
    return Found(found.select(centres_inside(found.boxes_N4, region_4[None])[:, 0]), crowded)
