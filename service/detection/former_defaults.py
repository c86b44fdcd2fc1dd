"""Fine-tuning once saved every rule in `detection.json`, which tied the folder to the defaults of its day."""

from pathlib import Path
from typing import Any

import yaml

ALWAYS_SAVED = {"threshold", "head_threshold", "least_score", "pairs_per_query", "max_exemplars", "grouping", "tiling"}
"""A file that lacks one of these was written by hand, and holds only what its writer chose."""


def chosen_rules(saved: dict[str, Any]) -> dict[str, Any]:
    """Of a file of format 1: what calibration set, or someone edited."""
    if not saved.keys() >= ALWAYS_SAVED:
        return saved
    return _without(saved, yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8")))


def _without(rules: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, value in rules.items():
        former = defaults.get(name, [])
        if isinstance(value, dict) and isinstance(former, dict):
            kept[name] = _without(value, former)
        elif value not in (former if isinstance(former, list) else [former]):
            kept[name] = value
    return {name: value for name, value in kept.items() if value != {}}
