"""Propose: the head's output for each tile of a plan."""

from collections.abc import Iterator
from contextlib import closing

from lookalike.service.detection.detector import Detector
from lookalike.service.detection.head import HeadOutput, run_head
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.planning import TilePlan
from lookalike.service.detection.prompts import at_zoom


def propose(detector: Detector, image: EncodedImage, plan: TilePlan) -> Iterator[HeadOutput]:
    """The overview, and then tiles, one at a time to bound memory. Some may be of a zoom that the plan later left."""
    yield plan.overview
    while plan.zoom.level:
        tiles = plan.take_tiles()
        targets = [at_zoom(detector, image, plan.zoom, target) for target in plan.overview.targets]
        with closing(detector.images.tiles(image, tiles)) as encoded:
            for features in encoded:
                output = run_head(detector, features, targets)
                if not plan.review(output):
                    break
                yield output
            else:
                return
