"""Examples from other images do not tell the objects' size in this one, whose whole view may hide a crowd of them."""

from collections.abc import Sequence

import numpy as np

from lookalike.service.detection.classes import Target
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.embeddings import Embeddings
from lookalike.service.detection.head import run_head
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.tiles import centres_inside

MIDDLE_14 = np.full((1, 4), 0.5)


def hidden_crowd(detector: Detector, image: EncodedImage, targets: Sequence[Target]) -> Target | None:
    """The stored class that fills the middle of a large file, seen in full detail, with the size that it has there."""
    rules, pyramid = detector.config.zooming, image.pyramid
    stored = [target for target in targets if target.stored and not target.drawn]
    if not stored or not detector.network.compact or pyramid.native_level < rules.spot_check_level:
        return None
    tiles = pyramid.tiles(pyramid.closest(pyramid.native_level, np.zeros(2), many=False))
    middle = centres_inside(MIDDLE_14, np.array([tile.core for tile in tiles])).argmax()
    (features,) = detector.images.tiles(image, [tiles[middle]])
    prompts_KE = detector.to_prompts(Embeddings.joined([target.prototype for target in stored]))
    likeliest = stored[detector.engine.presence(features.maps, prompts_KE).argmax()]
    sides_N2 = run_head(detector, features, [likeliest]).sides_above(rules.confident_score)
    return likeliest._replace(assumed_sides_2=np.median(sides_N2, 0)) if len(sides_N2) >= rules.many_objects else None
