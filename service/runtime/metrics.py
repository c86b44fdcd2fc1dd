"""Every Prometheus metric. No label holds a caller's text."""

import hashlib
from itertools import product

from prometheus_client import Counter, Gauge, Histogram, Info, disable_created_metrics

from lookalike.service.schema.messages import DetectResponse

disable_created_metrics()

SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.4, 0.6, 1, 1.5, 2.5, 5, 10, 20, 40, 120)
"""Densest from a re-prompt to a first look at an image, and reaching past the wait in a full queue."""

REQUESTS = Counter("lookalike_requests", "Finished requests.", ["transport", "operation", "status"])
ERRORS = Counter("lookalike_errors", "Requests that ended in an error.", ["transport", "kind"])
# Prometheus sees no increase in a series that starts at 1, so those that deploy/alerts.yml reads start at 0.
for _labels in product(("rest", "grpc"), ("Fault", "Overloaded", "StoreUnavailable", "StoreFull", "StoreReadOnly")):
    ERRORS.labels(*_labels)
REQUEST_SECONDS = Histogram(
    "lookalike_request_seconds", "Time to answer a successful request.", ["transport", "operation"], buckets=SECONDS
)
STAGE_SECONDS = {
    stage: Histogram(f"lookalike_{stage}_seconds", f"Time that a request spent {doing}.", buckets=SECONDS)
    for stage, doing in {
        "decode": "decoding images",
        "queue": "waiting for a decoder or the model",
        "inference": "holding the model",
    }.items()
}
BATCH_SIZE = Histogram(
    "lookalike_batch_size",
    "Rows in one call of the network: images for features, boxes for prompts, classes for detect.",
    ["stage"],
    buckets=(1, 2, 4, 8, 16, 64, 256, 1024),
)
CACHE_LOOKUPS = Counter("lookalike_cache_lookups", "Cache hits and misses.", ["cache", "result"])
DROPPED_FRAMES = Counter("lookalike_dropped_frames", "Stream frames that a newer one replaced.")
IN_USE = Gauge("lookalike_in_use", "How much of each bounded resource is taken.", ["resource"])
LIMIT = Gauge("lookalike_limit", "The bound on each resource.", ["resource"])
MODEL = Info("lookalike_model", "The model that is served.")

MAX_SETS = 50
"""Those that were used last have series."""
SET_COUNTS = Histogram(
    "lookalike_set_detections",
    "Objects that a prompt set found in one image.",
    ["prompt_set"],
    buckets=(0, 1, 2, 5, 10, 20, 50, 100, 300, 1000),
)
SET_SCORES = Histogram(
    "lookalike_set_scores",
    "The scores of those objects.",
    ["prompt_set"],
    buckets=[tenths / 10 for tenths in range(1, 11)],
)
_recent_sets: dict[str, None] = {}


def count_lookup(cache: str, *, hit: bool) -> None:
    CACHE_LOOKUPS.labels(cache, "hit" if hit else "miss").inc()


def count_detections(prompt_set: str | None, reply: DetectResponse, default_threshold: float) -> None:
    """From the event loop. Boxes under the default threshold, which tracking asks for, would hide a drift."""
    if prompt_set is None:
        return
    digest = hashlib.sha256(prompt_set.encode()).hexdigest()[:8]
    _recent_sets[digest] = _recent_sets.pop(digest, None)
    if len(_recent_sets) > MAX_SETS:
        del _recent_sets[oldest := next(iter(_recent_sets))]
        SET_COUNTS.remove(oldest)
        SET_SCORES.remove(oldest)
    found = [each for each in reply.detections if each.score >= reply.thresholds.get(each.label, default_threshold)]
    SET_COUNTS.labels(digest).observe(len(found))
    scores = SET_SCORES.labels(digest)
    for each in found:
        scores.observe(each.score)
