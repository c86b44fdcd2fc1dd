"""Propose: the head's output for each tile of a plan."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain

import numpy as np

from lookalike.service.detection import skipping
from lookalike.service.detection.classes import Target
from lookalike.service.detection.closer_look import CloserLook
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import spread
from lookalike.service.detection.head import HeadOutput, run_head
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.planning import TilePlan
from lookalike.service.detection.prompts import at_zoom
from lookalike.service.detection.tiles import Tile, Zoom
from lookalike.service.runtime.progress import count_tile, expect_tiles


def propose(detector: Detector, image: EncodedImage, plan: TilePlan) -> Iterator[HeadOutput]:
    """The overview, and then tiles, one at a time to bound memory. Some may be of a zoom that the plan later left."""
    closer_look = CloserLook(image.pyramid, detector.config.skipping.hint_score)
    for output in chain([plan.overview], _until_settled(detector, image, plan)):
        closer_look.note(output)
        yield output
    if (places_N4 := closer_look.begin(plan)) is not None:
        yield from _until_settled(detector, image, plan, places_N4)


def _until_settled(
    detector: Detector, image: EncodedImage, plan: TilePlan, places_N4: np.ndarray | None = None
) -> Iterator[HeadOutput]:
    """`places_N4` narrows the search of the first zoom only."""
    while plan.zoom.level:
        tiles, places_N4 = plan.take_tiles(places_N4), None
        with closing(_search(detector, image, plan, tiles)) as outputs:
            for output in outputs:
                if not plan.review(output):
                    break
                yield output
            else:
                return


def _search(detector: Detector, image: EncodedImage, plan: TilePlan, tiles: list[Tile]) -> Generator[HeadOutput]:
    """These tiles of the present zoom, but for those that a coarse look shows to be empty."""
    rules, coarse = detector.config.skipping, skipping.coarser(plan.zoom)

    def targets_at(zoom: Zoom) -> list[Target]:
        return [at_zoom(detector, image, zoom, target) for target in plan.overview.targets]

    expect_tiles(len(tiles))
    targets = targets_at(plan.zoom)
    if len(tiles) >= rules.least_tiles and coarse.level >= 0 and plan.least_pixels_at(coarse) >= rules.least_pixels:
        probes, hints = [tiles[index] for index in spread(len(tiles), rules.probes)], []
        sure = [target.drawn_M4 for target in targets]
        with closing(_passes(detector, image, probes, targets)) as outputs:
            for output in outputs:
                hints.append(output.boxes_above(rules.hint_score))
                sure.append(output.boxes_above(detector.config.head_threshold))
                yield output
        tiles = [tile for tile in tiles if tile not in probes]
        if skipping.mostly_empty(hints, rules):
            coarse_tiles = plan.tiles_at(coarse)
            expect_tiles(len(coarse_tiles) + len(tiles))
            look = _passes(detector, image, coarse_tiles, targets_at(coarse))
            tiles = skipping.occupied(tiles, look, np.concatenate(sure), rules)
            expect_tiles(len(tiles))
    yield from _passes(detector, image, tiles, targets)


def _passes(
    detector: Detector, image: EncodedImage, tiles: Sequence[Tile], targets: Sequence[Target]
) -> Generator[HeadOutput]:
    with closing(detector.images.tiles(image, tiles)) as encoded:
        for features in encoded:
            output = run_head(detector, features, targets)
            count_tile()
            yield output
