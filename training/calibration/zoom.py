"""When to look closer. A tuned head is surer than the one it came from, and best at the sizes that it was shown."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from lookalike.models.detr_vip.config import DetrVipConfig
from lookalike.service.detection.config import DetectionConfig, Tiling
from lookalike.service.detection.tiles import STEP
from lookalike.training.data.held_out import Parts
from lookalike.training.data.windows import class_pixels, enlargement
from lookalike.training.rescoring.episodes import Episode

ALARM_MARGIN = 0.5
"""In logits, between a rule and the most that an uncrowded image scores by it."""
SMALL_OBJECT_QUANTILE = 0.1


def without_tiles(config: DetectionConfig) -> DetectionConfig:
    return config.model_copy(update={"tiling": config.tiling.model_copy(update={"max_tiles": 1})})


def for_head(
    config: DetectionConfig,
    head_threshold: float,
    sets: Sequence[Parts],
    overviews: Sequence[Sequence[Episode]],
    queries: int,
) -> DetectionConfig:
    """No held-out image whose objects would fill under half of the queries may pass for crowded, or for blurred."""
    rules, middle = config.zooming, queries // 2
    medians = [
        one.cues["logit"][middle]  # of the pairs, best first: at least the median of the queries
        for parts, of_set in zip(sets, overviews, strict=True)
        for each in of_set
        if len(parts.checked.images[each.image].labels) < middle
        for scan in each.scans
        for one in scan.values()
        if len(one.worth_P) > middle
    ]
    quiet = expit(max(medians, default=-np.inf) + ALARM_MARGIN)
    scores = {
        "confident_score": expit(logit(rules.confident_score) + logit(head_threshold) - logit(config.head_threshold)),
        "crowded_score": max(rules.crowded_score, quiet),
        "blurred_score": max(rules.blurred_score, quiet),
    }
    zooming = rules.model_copy(update={name: round(float(score), 3) for name, score in scores.items()})
    return config.model_copy(update={"head_threshold": head_threshold, "zooming": zooming})


def trained_tiling(tiling: Tiling, sets: Sequence[Parts], network: DetrVipConfig) -> Tiling:
    """Zooms no closer than training showed the smaller objects."""
    sizes = [
        pixels * enlargement(image, network)
        for parts in sets
        for image in parts.trained.images
        for pixels in class_pixels(image, network)
    ]
    return _no_closer(tiling, float(np.quantile(sizes, SMALL_OBJECT_QUANTILE)))


def tilings_to_try(tiling: Tiling, sets: Sequence[Parts], network: DetrVipConfig) -> list[Tiling]:
    """A head that has learnt tiny objects may do with half the tiles. Any other may gain from the former zoom."""
    trained = trained_tiling(tiling, sets, network)
    if any(enlargement(image, network) > 1 for parts in sets for image in parts.checked.images):
        return [trained, _no_closer(trained, trained.good_pixels / STEP)]
    return list(dict.fromkeys([trained, tiling]))


def _no_closer(tiling: Tiling, pixels: float) -> Tiling:
    most = float(max(round(pixels), 1))
    lowered = [name for name in ("good_pixels", "tiny_pixels") if most < getattr(tiling, name)]
    return tiling.model_copy(update=dict.fromkeys(lowered, most))
